file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_first_tier STATIC ${sources})
target_link_libraries(tierup_first_tier PUBLIC tierup_lir)
