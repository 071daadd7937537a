tierup_add_language_tests(lua lua)
set_target_properties(stock PROPERTIES EXCLUDE_FROM_ALL OFF)

foreach(module allocators states)
  add_library(${module} MODULE ${module}.cpp)
  target_link_libraries(${module} PRIVATE tierup_lua_headers)
  set_target_properties(${module} PROPERTIES PREFIX "")
endforeach()
