# The tests of a cross build, which run under tools/with_arm64. CI runs those labelled `quick`.
tierup_add_client_test(arm.daemon unittest --verbose tests.arm64.test_daemon)
set_property(TEST arm.daemon APPEND PROPERTY ENVIRONMENT TIERUP_HOST_BIN_DIR=${TIERUP_HOST_BUILD}/bin)
set_target_properties(stock PROPERTIES EXCLUDE_FROM_ALL OFF)
if(TIERUP_DAEMON)
  return()
endif()

# The clients find the services of this machine's own build beside them.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(program tierup tierupd tierup-relay)
  file(CREATE_LINK ${TIERUP_HOST_BUILD}/bin/${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program}
       SYMBOLIC)
endforeach()

function(tierup_add_emulated_tests language suffix)
  file(GLOB cases CONFIGURE_DEPENDS ../${language}/cases/*.${suffix})
  # The emulated Python has no numpy.
  list(FILTER cases EXCLUDE REGEX "/(every_kind_in_every_place|numbers_in_buffers)\\.py$")
  foreach(file ${cases})
    cmake_path(GET file STEM name)
    tierup_add_client_test(arm.${language}.case.${name} tests.clients.compare --timeout 900 ${file})
    set_tests_properties(arm.${language}.case.${name} PROPERTIES TIMEOUT 2700)
  endforeach()

  # Naming the client leaves out the check of its memory, most of which is the emulator's.
  set(fuzz tests.fuzz ${language} --client ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tierup-${language}
           --jobs 1 --save ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
  tierup_add_client_test(arm.${language}.fuzz ${fuzz} --count 24)
  tierup_add_client_test(arm.${language}.fuzz.first_tier ${fuzz} --first 24 --count 24
                         --daemon=--first-tier-only)
endfunction()

tierup_add_emulated_tests(lua lua)
if(TIERUP_PYTHON)
  tierup_add_emulated_tests(python py)
endif()

set(quick_cases coroutine_yield_across_metamethods error_lines_and_traceback float_results
                floor_division_modulo_signs for_loop_limits protected_calls_inlined)
list(TRANSFORM quick_cases PREPEND arm.lua.case.)
set_property(TEST arm.daemon arm.lua.fuzz arm.lua.fuzz.first_tier ${quick_cases}
             APPEND PROPERTY LABELS quick)
