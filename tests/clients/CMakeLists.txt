find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter GLOBAL)

# tierup_add_client_test(LANGUAGE.NAME MODULE ARG...): runs a Python module beside the shared
# daemon, with the language as its label.
function(tierup_add_client_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(environment TIERUP_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                  TIERUP_TEST_DAEMON=${PROJECT_BINARY_DIR}/tests/clients/daemon)
  string(REGEX MATCH "^[a-z]+" label ${name})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT "${environment}")
  if(NOT label STREQUAL daemon)
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED daemon)
  endif()
endfunction()

tierup_add_client_test(daemon.start tests.clients.shared_daemon start)
tierup_add_client_test(daemon.stop tests.clients.shared_daemon stop)
set_tests_properties(daemon.start PROPERTIES FIXTURES_SETUP daemon)
set_tests_properties(daemon.stop PROPERTIES FIXTURES_CLEANUP daemon)

tierup_add_client_test(tools.layers unittest --verbose tests.clients.test_layers)

# tierup_add_language_tests(LANGUAGE SUFFIX): the cases and test_*.py of the current folder, the
# drivers of real libraries, the example, and the first random programs.
function(tierup_add_language_tests language suffix)
  set(compare tests.clients.compare --mode)

  file(GLOB cases CONFIGURE_DEPENDS cases/*.${suffix})
  foreach(file ${cases})
    cmake_path(GET file STEM name)
    foreach(mode on eager)
      tierup_add_client_test(${language}.case.${name}.${mode} ${compare} ${mode} ${file})
    endforeach()
  endforeach()

  file(GLOB drivers CONFIGURE_DEPENDS
       ${PROJECT_SOURCE_DIR}/bench/programs/libraries/[a-z]*.${suffix})
  foreach(file ${drivers})
    cmake_path(GET file STEM name)
    tierup_add_client_test(${language}.library.${name} ${compare} eager ${file} 2)
  endforeach()
  tierup_add_client_test(${language}.example ${compare} on examples/nbody.${suffix})

  file(GLOB modules CONFIGURE_DEPENDS test_*.py)
  foreach(file ${modules})
    cmake_path(GET file STEM module)
    string(REPLACE test_ "" name ${module})
    tierup_add_client_test(${language}.${name} unittest --verbose tests.${language}.${module})
  endforeach()

  tierup_add_client_test(${language}.fuzz tests.fuzz ${language} --count 96 --jobs 1
                         --save ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
  tierup_add_client_test(${language}.fuzz.first_tier tests.fuzz ${language} --first 96 --count 48
                         --jobs 1 --daemon=--first-tier-only --save ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
endfunction()
