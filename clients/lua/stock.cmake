# The target `stock`: the same source with no patch, which tests and benchmarks compare with. It
# makes stock/lua5.4 and stock/liblua5.4.so.0, as Debian builds them. Neither is installed.
list(TRANSFORM units REPLACE "(.+)" "${original}/\\1.c" OUTPUT_VARIABLE unpatched)
add_executable(stock_lua EXCLUDE_FROM_ALL ${unpatched} ${original}/lua.c)
target_link_libraries(stock_lua PRIVATE readline)
target_link_options(stock_lua PRIVATE -Wl,-E)
add_library(stock_liblua SHARED EXCLUDE_FROM_ALL ${unpatched})
set_target_properties(stock_liblua PROPERTIES SOVERSION 0)
target_include_directories(stock_liblua SYSTEM INTERFACE ${original})
foreach(target stock_lua stock_liblua)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME lua5.4 EXPORT_COMPILE_COMMANDS OFF
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stock
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stock)
  target_compile_options(${target} PRIVATE -O2 -w)
  target_link_libraries(${target} PUBLIC tierup_lua_settings PRIVATE m dl)
  target_link_options(${target} PRIVATE
                      -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endforeach()
add_custom_target(stock)
add_dependencies(stock stock_lua stock_liblua)
