find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

add_compile_definitions(TIERUP_VERSION="${PROJECT_VERSION}")
tierup_add_proto(tierup_admin_proto admin.proto)
tierup_add_proto(tierup_worker_proto worker.proto)

# What the three programs share. Each takes only the files that it uses.
add_library(tierup_server STATIC client_model.cpp command_line.cpp compile_options.cpp
                                 worker_process.cpp)
target_link_libraries(
  tierup_server
  PUBLIC tierup_hir tierup_regions_wire tierup_ipc tierup_admin_proto tierup_worker_proto fmt::fmt
  PRIVATE CLI11::CLI11)

add_library(tierup_job_queue STATIC daemon/job_queue.cpp)
target_include_directories(tierup_job_queue PUBLIC ${PROJECT_SOURCE_DIR})

# SHA-256 comes from the libcrypto that gRPC brings.
add_executable(tierupd daemon/compile_service.cpp daemon/digest.cpp daemon/main.cpp
                       daemon/rpc_server.cpp daemon/session.cpp)
target_link_libraries(tierupd PRIVATE tierup_server tierup_job_queue tierup_ipc_grpc spdlog::spdlog)

add_executable(tierup tool/admin_client.cpp tool/admin_commands.cpp tool/main.cpp
                      tool/recording_reader.cpp tool/replay.cpp)
target_link_libraries(tierup PRIVATE tierup_server tierup_ipc_grpc)

add_executable(tierup-worker worker/main.cpp worker/task_runner.cpp)
target_link_libraries(tierup-worker PRIVATE tierup_server)
include(worker/link_llvm.cmake)
