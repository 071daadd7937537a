tierup_add_language_tests(lua lua)

foreach(module allocators states)
  add_library(${module} MODULE ${module}.cpp)
  target_link_libraries(${module} PRIVATE tierup_lua_headers)
  set_target_properties(${module} PROPERTIES PREFIX "")
endforeach()
