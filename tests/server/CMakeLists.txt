# Also for tests/sdk.
add_library(tierup_test_sandbox STATIC client.cpp sandbox.cpp)
target_link_libraries(tierup_test_sandbox PUBLIC tierup_sdk_transport tierup_regions_wire)
target_compile_definitions(tierup_test_sandbox
                           PUBLIC TIERUP_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

tierup_add_test(
  server_test
  SOURCES control_groups_test.cpp daemon_test.cpp fairness_test.cpp profile_pool_test.cpp
          queue_test.cpp session_test.cpp tiers_test.cpp tool_test.cpp worker_test.cpp
  LIBRARIES tierup_test_sandbox tierup_job_queue tierup_profile_pool tierup_hir)
target_compile_definitions(
  server_test PRIVATE TIERUP_VERSION_1_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/version_1.recording")
add_dependencies(server_test tierup tierupd tierup-relay tierup-worker)
