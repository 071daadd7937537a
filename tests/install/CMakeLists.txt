set(names prefix deb drop_in setup)
if(TIERUP_PYTHON)
  list(APPEND names wheel)
endif()
foreach(name ${names})
  tierup_add_client_test(install.${name} unittest --verbose tests.install.test_${name})
  # An install writes its units and its manifest into the build folder.
  set_tests_properties(install.${name} PROPERTIES RESOURCE_LOCK install)
endforeach()
