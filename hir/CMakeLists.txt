file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_hir STATIC ${sources})
target_link_libraries(tierup_hir PUBLIC tierup_regions PRIVATE fmt::fmt)
# Folding must round as the generated code does.
target_compile_options(tierup_hir PRIVATE -ffp-contract=off)
