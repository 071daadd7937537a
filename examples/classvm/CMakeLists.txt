cmake_minimum_required(VERSION 3.25)
project(classvm CXX)
set(CMAKE_CXX_STANDARD 20)

set(vm compiler.cpp heap.cpp interpreter.cpp lexer.cpp)
add_executable(classvm ${vm})

find_package(Tierup 0.1 REQUIRED)
add_executable(classvm-jit ${vm} jit.cpp translate.cpp)
target_compile_definitions(classvm-jit PRIVATE WITH_JIT)
target_link_libraries(classvm-jit PRIVATE Tierup::sdk)
