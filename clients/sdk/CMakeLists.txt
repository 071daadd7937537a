foreach(part transport relay code)
  add_subdirectory(${part})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_sdk STATIC ${sources})
target_link_libraries(tierup_sdk PUBLIC tierup_ops PRIVATE tierup_sdk_code tierup_sdk_transport)
set_target_properties(tierup_sdk PROPERTIES POSITION_INDEPENDENT_CODE ON)
