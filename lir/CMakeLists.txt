file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_lir STATIC ${sources})
target_link_libraries(tierup_lir PUBLIC tierup_hir tierup_blob_proto)
