# Addresses, sockets, frames and processes: what the SDK, the relay and the daemon must agree on.
add_library(
  tierup_ipc STATIC ipc/about.cpp ipc/address.cpp ipc/detach.cpp ipc/environment.cpp ipc/fd.cpp
  ipc/frames.cpp ipc/greeting.cpp ipc/keeper.S ipc/process.cpp ipc/pulse.cpp ipc/rings.cpp
  ipc/service_process.cpp ipc/socket.cpp ipc/spawner.cpp ipc/standing.cpp ipc/control_groups.cpp)
set_source_files_properties(ipc/about.cpp PROPERTIES COMPILE_DEFINITIONS
                            TIERUP_VERSION="${PROJECT_VERSION}")
target_include_directories(tierup_ipc PUBLIC ${PROJECT_SOURCE_DIR})

add_library(
  tierup_sdk_transport STATIC connection.cpp guest_file.cpp own_descriptors.cpp process_lock.cpp
  reaper.cpp recording.cpp recording_file.cpp relay_line.cpp run_task.S)
target_link_libraries(tierup_sdk_transport PUBLIC tierup_ipc)

set_target_properties(tierup_ipc tierup_sdk_transport PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(NOT TIERUP_DAEMON)
  return()
endif()

# For programs that include ipc/grpc.h. A cold start loads two of them, one after the other, and
# gRPC's fifty shared libraries would cost each about 10 ms.
option(TIERUP_STATIC_GRPC "Link gRPC statically where its archives are installed" ON)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)

add_library(tierup_ipc_grpc STATIC ipc/tls.cpp)
target_link_libraries(tierup_ipc_grpc PUBLIC tierup_ipc Threads::Threads)
find_library(TIERUP_GRPC_ARCHIVE libgrpc++.a HINTS ${GRPC_LIBDIR})
if(TIERUP_STATIC_GRPC AND TIERUP_GRPC_ARCHIVE)
  # gRPC's flags name RE2, but not the parts of Abseil that it needs on Debian 13.
  pkg_check_modules(RE2 REQUIRED re2)
  list(APPEND GRPC_STATIC_LDFLAGS ${RE2_STATIC_LDFLAGS})
  list(JOIN GRPC_STATIC_LDFLAGS " " archives)
  target_include_directories(tierup_ipc_grpc SYSTEM PUBLIC ${GRPC_INCLUDE_DIRS})
  target_link_libraries(tierup_ipc_grpc PUBLIC
                        "-Wl,-Bstatic -lgrpc++_reflection ${archives} -Wl,-Bdynamic")
else()
  pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
  target_link_libraries(tierup_ipc_grpc PUBLIC grpc++_reflection PkgConfig::GRPC PkgConfig::CRYPTO)
endif()

# OpenSSL is the one that gRPC brings, if that is linked statically.
add_library(tierup_tcp STATIC ipc/tcp_stream.cpp ipc/tls_diagnosis.cpp)
target_link_libraries(tierup_tcp PUBLIC tierup_ipc_grpc)
if(NOT (TIERUP_STATIC_GRPC AND TIERUP_GRPC_ARCHIVE))
  find_package(OpenSSL REQUIRED)
  target_link_libraries(tierup_tcp PUBLIC OpenSSL::SSL)
endif()
