cmake_minimum_required(VERSION 3.25)
project(stackvm CXX)
set(CMAKE_CXX_STANDARD 20)

add_executable(stackvm assembler.cpp interpreter.cpp)

find_package(Tierup 0.1 REQUIRED)
add_executable(stackvm-jit assembler.cpp interpreter.cpp jit.cpp translate.cpp)
target_compile_definitions(stackvm-jit PRIVATE WITH_JIT)
target_link_libraries(stackvm-jit PRIVATE Tierup::sdk)
