tierup_add_language_tests(lua lua)
set_target_properties(stock PROPERTIES EXCLUDE_FROM_ALL OFF)

tierup_add_test(lua_heap_test SOURCES heap_test.cpp
                LIBRARIES tierup_liblua_jit tierup_liblua_vm m dl)

foreach(module allocators states)
  add_library(${module} MODULE ${module}.cpp)
  target_link_libraries(${module} PRIVATE tierup_lua_headers)
  set_target_properties(${module} PROPERTIES PREFIX "")
endforeach()

# Each test chooses their library, with LD_LIBRARY_PATH.
foreach(host limits quota sanitized workloads)
  add_executable(host_${host} hosts/${host}.cpp)
  target_link_libraries(host_${host} PRIVATE stock_liblua tierup_ops)
  set_target_properties(host_${host} PROPERTIES SKIP_BUILD_RPATH ON
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
foreach(host exceptions mangled)
  add_executable(host_${host} hosts/exceptions.cpp)
  target_include_directories(host_${host} SYSTEM PRIVATE
                             $<TARGET_PROPERTY:stock_liblua,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(host_${host} PRIVATE tierup_ops $<TARGET_LINKER_FILE:tierup_liblua_cxx>
                                             tierup_lua_settings)
  add_dependencies(host_${host} tierup_liblua_cxx)
  set_target_properties(host_${host} PROPERTIES SKIP_BUILD_RPATH ON
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_compile_definitions(host_mangled PRIVATE WITH_CXX_LINKAGE)
target_compile_options(host_sanitized PRIVATE -fsanitize=address)
target_link_options(host_sanitized PRIVATE -fsanitize=address)
