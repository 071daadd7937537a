if(NOT TIERUP_DAEMON)
  return()
endif()

add_library(tierup_dialer OBJECT daemon_dialer.cpp)
target_link_libraries(tierup_dialer PRIVATE tierup_ipc)
target_include_directories(tierup_dialer SYSTEM PRIVATE ${GRPC_INCLUDE_DIRS})

add_executable(tierup-relay adoption.cpp bell_watcher.cpp host_finder.cpp link.cpp main.cpp
                            relay.cpp switchboard.cpp vm_rings.cpp watchdog.cpp)
target_link_libraries(tierup-relay PRIVATE tierup_dialer tierup_tcp)

# It takes only the objects of tierup_ipc_grpc, since it must share its host's copy of gRPC.
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
set_target_properties(tierup_dialer tierup_ipc_grpc PROPERTIES POSITION_INDEPENDENT_CODE ON)
tierup_add_public_library(tierup-grpc grpc_client.cpp $<TARGET_OBJECTS:tierup_ipc_grpc>)
target_link_libraries(tierup-grpc PRIVATE tierup_dialer tierup_ipc PkgConfig::GRPC OpenSSL::Crypto)
