tierup_add_test(
  transport_test
  SOURCES connection_test.cpp recording_test.cpp start_test.cpp
  LIBRARIES tierup_test_sandbox)
add_dependencies(transport_test tierup tierupd tierup-relay tierup-worker)
