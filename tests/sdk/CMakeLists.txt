tierup_add_test(
  transport_test
  SOURCES chunk_test.cpp connection_test.cpp recording_test.cpp rings_test.cpp start_test.cpp
  LIBRARIES tierup_test_sandbox tierup_sdk_code)
add_dependencies(transport_test tierup tierupd tierup-relay tierup-worker)

tierup_add_test(description_test SOURCES description_test.cpp LIBRARIES tierup_sdk tierup_proto)
tierup_add_test(
  policy_test
  SOURCES policy_test.cpp simulation.cpp
  LIBRARIES tierup_sdk tierup_proto tierup_blob_proto)

tierup_add_client_test(sdk.op_reference unittest --verbose tests.sdk.test_op_reference)

# A sanitized library would need its host sanitized too.
if(NOT TIERUP_SANITIZE)
  foreach(name installed classvm)
    tierup_add_client_test(sdk.${name} unittest --verbose tests.sdk.test_${name})
    set_property(TEST sdk.${name} APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER}
                 CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR})
    set_tests_properties(sdk.${name} PROPERTIES RESOURCE_LOCK install)
  endforeach()
endif()

# The test builds these against an installation. This is for the compiler's warnings and clang-tidy.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/*.cpp)
add_library(tierup_sdk_users OBJECT ${examples} grpc_host/main.cpp mistakes.c side_paths.cpp)
target_compile_definitions(tierup_sdk_users PRIVATE WITH_JIT)
target_link_libraries(tierup_sdk_users PRIVATE tierup_shared_sdk PkgConfig::GRPC)
