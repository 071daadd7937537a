find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# tierup_add_lua_test(NAME MODULE ARG...): runs a Python module beside the shared daemon.
function(tierup_add_lua_test name)
  add_test(NAME lua.${name} COMMAND Python3::Interpreter -m ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(environment TIERUP_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                  TIERUP_TEST_DAEMON=${CMAKE_CURRENT_BINARY_DIR}/daemon)
  set_tests_properties(lua.${name} PROPERTIES LABELS lua TIMEOUT 900 ENVIRONMENT "${environment}")
  if(NOT name MATCHES "^daemon\\.")
    set_tests_properties(lua.${name} PROPERTIES FIXTURES_REQUIRED lua_daemon)
  endif()
endfunction()

tierup_add_lua_test(daemon.start tests.lua.shared_daemon start)
tierup_add_lua_test(daemon.stop tests.lua.shared_daemon stop)
set_tests_properties(lua.daemon.start PROPERTIES FIXTURES_SETUP lua_daemon)
set_tests_properties(lua.daemon.stop PROPERTIES FIXTURES_CLEANUP lua_daemon)

file(GLOB cases CONFIGURE_DEPENDS cases/*.lua)
foreach(file ${cases})
  cmake_path(GET file STEM name)
  foreach(mode on eager)
    tierup_add_lua_test(case.${name}.${mode} tests.lua.compare --mode ${mode} ${file})
  endforeach()
endforeach()

file(GLOB drivers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/programs/libraries/*.lua)
foreach(file ${drivers})
  cmake_path(GET file STEM name)
  tierup_add_lua_test(library.${name} tests.lua.compare --mode eager ${file} 2)
endforeach()
tierup_add_lua_test(example tests.lua.compare --mode on ${PROJECT_SOURCE_DIR}/examples/nbody.lua)

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(file ${modules})
  cmake_path(GET file STEM module)
  string(REPLACE test_ "" name ${module})
  tierup_add_lua_test(${name} unittest --verbose tests.lua.${module})
endforeach()

tierup_add_lua_test(fuzz tests.lua.fuzz --count 96 --jobs 1 --save ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
