if(TIERUP_PYTHON)
  tierup_add_language_tests(python py)
endif()
