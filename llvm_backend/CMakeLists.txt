# LLVM's package matches only a major and minor version.
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_llvm_backend STATIC ${sources})
target_include_directories(tierup_llvm_backend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tierup_llvm_backend PUBLIC tierup_hir PRIVATE tierup_lir LLVM)
