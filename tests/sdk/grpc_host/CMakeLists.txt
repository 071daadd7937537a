cmake_minimum_required(VERSION 3.25)
project(grpc_host CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Tierup 0.1 REQUIRED COMPONENTS grpc)
add_executable(grpc_host main.cpp)
target_link_libraries(grpc_host PRIVATE Tierup::grpc)
file(COPY ${Tierup_PROTO_DIR}/tierup.proto DESTINATION .)
