if(NOT TIERUP_DAEMON)
  return()
endif()

add_executable(tierup-relay daemon_dialer.cpp link.cpp main.cpp relay.cpp)
target_link_libraries(tierup-relay PRIVATE tierup_ipc_grpc)
