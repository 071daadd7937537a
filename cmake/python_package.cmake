# Installs the package `tierup` into a folder that is meant for Python's path.
function(tierup_install_python_package folder)
  get_property(clients GLOBAL PROPERTY TIERUP_PYTHON_CLIENTS)
  install(TARGETS ${clients} tierup-preload DESTINATION ${folder}/tierup COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/clients/python/tierup DESTINATION ${folder}
          COMPONENT python FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endfunction()
