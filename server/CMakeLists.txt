find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(TIERUP_SQLITECPP SQLiteCpp REQUIRED)
find_library(TIERUP_HIREDIS NAMES libhiredis.a hiredis REQUIRED)
find_library(TIERUP_LIBEVENT NAMES libevent.a event REQUIRED)

add_compile_definitions(TIERUP_VERSION="${PROJECT_VERSION}")
# The cache's keys depend on it.
add_link_options(-Wl,--build-id=sha1)
tierup_add_proto(tierup_admin_proto admin.proto)
tierup_add_proto(tierup_worker_proto worker.proto)

add_library(tierup_private_file STATIC private_file.cpp)
target_link_libraries(tierup_private_file PRIVATE tierup_ipc fmt::fmt)

# What the three programs share. Each takes only the files that it uses.
add_library(tierup_server STATIC client_model.cpp command_line.cpp compile_options.cpp
                                 failed_task.cpp worker_process.cpp)
target_link_libraries(
  tierup_server
  PUBLIC tierup_hir tierup_regions_wire tierup_ipc tierup_admin_proto tierup_worker_proto fmt::fmt
         tierup_private_file
  PRIVATE CLI11::CLI11)

# SHA-256 comes from the libcrypto that gRPC brings.
add_library(tierup_disk_cache STATIC cache/disk_cache.cpp cache/folder.cpp cache/seal.cpp)
target_link_libraries(tierup_disk_cache PUBLIC tierup_ipc_grpc fmt::fmt
                      PRIVATE tierup_private_file ${TIERUP_SQLITECPP} SQLite::SQLite3)

# Who gets the workers, the threads and the memory.
add_library(tierup_job_queue STATIC cache/memory_cache.cpp daemon/fair_queue.cpp
                                    daemon/fair_share.cpp daemon/job_queue.cpp daemon/message_turns.cpp)
target_include_directories(tierup_job_queue PUBLIC ${PROJECT_SOURCE_DIR})

add_library(tierup_profile_pool STATIC daemon/profile_pool.cpp)
target_link_libraries(tierup_profile_pool PUBLIC tierup_regions_wire)

file(GLOB daemon_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cache/*.cpp daemon/*.cpp)
foreach(library tierup_disk_cache tierup_job_queue tierup_profile_pool)
  get_target_property(sources ${library} SOURCES)
  list(REMOVE_ITEM daemon_sources ${sources})
endforeach()
add_executable(tierupd ${daemon_sources})
target_link_libraries(
  tierupd PRIVATE tierup_server tierup_job_queue tierup_disk_cache tierup_profile_pool tierup_tcp
                  spdlog::spdlog ${TIERUP_HIREDIS} ${TIERUP_LIBEVENT} prometheus-cpp::core)

# The page of `tierup explain` is built into the tool.
foreach(part html css js)
  file(READ tool/explain/page.${part} page_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tool/explain/page.${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT [[R"page(@page@)page"]] @ONLY)

file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS tool/*.cpp)
add_executable(tierup ${tool_sources})
target_link_libraries(tierup PRIVATE tierup_server tierup_disk_cache tierup_journal_proto tierup_tcp
                                     nlohmann_json::nlohmann_json)

add_executable(tierup-worker worker/main.cpp worker/task_runner.cpp)
target_link_libraries(tierup-worker PRIVATE tierup_server tierup_first_tier)
include(worker/link_llvm.cmake)

# clang 22 refuses <fmt/chrono.h> and spdlog's headers with the compile-time checks of fmt 10, which
# Debian 13 has.
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 10 AND fmt_VERSION VERSION_LESS 11.1)
  target_compile_definitions(tierupd PRIVATE FMT_CONSTEVAL=)
  target_compile_definitions(tierup PRIVATE FMT_CONSTEVAL=)
endif()
