tierup_add_test(
  transport_test
  SOURCES connection_test.cpp recording_test.cpp start_test.cpp
  LIBRARIES tierup_test_sandbox)
add_dependencies(transport_test tierup tierupd tierup-relay tierup-worker)

add_executable(transport_measure EXCLUDE_FROM_ALL measure.cpp)
target_link_libraries(transport_measure PRIVATE tierup_test_sandbox)
set_target_properties(transport_measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR}/tests)
add_dependencies(transport_measure tierupd tierup-relay tierup-worker)
