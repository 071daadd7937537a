find_package(Catch2 REQUIRED)

add_library(tierup_test_main STATIC main.cpp)
target_compile_options(tierup_test_main PRIVATE -O0)
target_link_libraries(tierup_test_main PUBLIC Catch2::Catch2)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_include_directories(tierup_test_main SYSTEM PUBLIC catch3)
endif()

# tierup_add_test(NAME SOURCES file... LIBRARIES target...): one Catch2 program, run by CTest.
function(tierup_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE tierup_test_main tierup_ops ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# tierup_test_first_tier(NAME): runs that program again, on the first tier: see support/backend.h.
function(tierup_test_first_tier name)
  target_link_libraries(${name} PRIVATE tierup_first_tier)
  add_test(NAME ${name}.first_tier COMMAND ${name} ${ARGN})
  set_tests_properties(${name}.first_tier PROPERTIES TIMEOUT 300 ENVIRONMENT
                                                     TIERUP_FIRST_TIER_ONLY=1)
endfunction()

# Test code is slow to optimize and gains nothing from it.
add_compile_options(-O0)

foreach(part support regions hir passes llvm_backend counting decoders server clients sdk fleet lua
             python install explain guest)
  add_subdirectory(${part})
endforeach()
add_subdirectory(deploy)
