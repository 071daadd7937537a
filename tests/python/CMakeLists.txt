if(NOT TIERUP_PYTHON)
  return()
endif()
tierup_add_language_tests(python py)

set(TIERUP_PYTHON_RELEASES "" CACHE STRING "Other patch releases to run the built clients on")

# Adds a quick test of another Python than the default, which has the label `python3.N`.
function(add_slice_test python minor name)
  tierup_add_client_test(python${name} ${ARGN})
  set_tests_properties(python${name} PROPERTIES LABELS python3.${minor})
  set_property(TEST python${name} APPEND PROPERTY ENVIRONMENT TIERUP_PYTHON=${python})
endfunction()

function(add_slice_cases python minor release)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "OPTIONS;FILES")
  foreach(file ${arg_FILES})
    cmake_path(GET file STEM name)
    add_slice_test(${python} ${minor} ${release}.case.${name} tests.clients.compare ${arg_OPTIONS}
                   ${file})
  endforeach()
endfunction()

set(fuzz tests.fuzz python --jobs 1 --daemon=--first-tier-only
         --save ${CMAKE_CURRENT_BINARY_DIR}/fuzz)

file(GLOB cases CONFIGURE_DEPENDS cases/*.py)
get_property(minors GLOBAL PROPERTY TIERUP_PYTHON_MINORS)
list(GET TIERUP_PYTHON 0 default)
foreach(python minor IN ZIP_LISTS TIERUP_PYTHON minors)
  file(GLOB own_cases CONFIGURE_DEPENDS cases/3.${minor}/*.py)
  add_slice_cases(${python} ${minor} 3.${minor} FILES ${own_cases})
  if(NOT python STREQUAL default)
    add_slice_cases(${python} ${minor} 3.${minor} OPTIONS --first-tier-only FILES ${cases})
    add_slice_test(${python} ${minor} 3.${minor}.example tests.clients.compare --mode on
                   examples/nbody.py)
    add_slice_test(${python} ${minor} 3.${minor}.fuzz ${fuzz} --first 144 --count 24)
    add_slice_test(${python} ${minor} 3.${minor}.census unittest
                   tests.python.test_benchmarks.Benchmarks.test_census_runs_every_opcode)
  endif()
endforeach()

# These depend on the collector, the thread's state and the interpreter's.
list(FILTER cases INCLUDE REGEX "collection|small_stack|deep_recursion|tool_takes|id_of_numbers")
foreach(python ${TIERUP_PYTHON_RELEASES})
  execute_process(COMMAND ${python} --version OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "3\\.([0-9]+)\\.[0-9]+" release ${version})
  set(minor ${CMAKE_MATCH_1})
  add_slice_cases(${python} ${minor} ${release} OPTIONS --first-tier-only FILES ${cases})
  add_slice_test(${python} ${minor} ${release}.fuzz ${fuzz} --first 168 --count 4)
endforeach()
