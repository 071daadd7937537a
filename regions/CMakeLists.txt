find_package(fmt REQUIRED GLOBAL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/wire.cpp)
add_library(tierup_regions STATIC ${sources})
target_link_libraries(tierup_regions PUBLIC tierup_ops PRIVATE fmt::fmt)

add_library(tierup_regions_wire STATIC wire.cpp)
target_link_libraries(tierup_regions_wire PUBLIC tierup_regions tierup_proto PRIVATE fmt::fmt)
