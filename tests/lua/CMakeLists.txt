tierup_add_language_tests(lua lua)

add_library(states MODULE states.cpp)
target_link_libraries(states PRIVATE tierup_lua_headers)
set_target_properties(states PROPERTIES PREFIX "")
