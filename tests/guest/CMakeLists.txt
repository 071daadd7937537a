set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_SHARED_MODULE_PREFIX_C "")
set(CMAKE_SHARED_MODULE_PREFIX_CXX "")

# Lua modules. The last has an unwinder of its own, which knows nothing of libgcc_s.
add_library(process MODULE process.c)
add_library(thief MODULE thief.c)
add_library(constructor MODULE constructor.c)
add_library(unwinding MODULE unwinding.cpp)
add_library(unwinding-static MODULE unwinding.cpp)
target_link_options(unwinding-static PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(unwinding-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(module process thief constructor unwinding unwinding-static)
  target_link_libraries(${module} PRIVATE tierup_lua_headers m)
endforeach()

add_library(large_pages MODULE large_pages.c)

# Their threads outlive the Lua state.
foreach(module process thief)
  target_link_options(${module} PRIVATE -Wl,-z,nodelete)
endforeach()

# Each test chooses their library, with LD_LIBRARY_PATH.
foreach(host host_forks host_thread_exits host_threads host_throws)
  add_executable(${host} cases/${host}.cpp)
  target_link_libraries(${host} PRIVATE stock_liblua)
  set_target_properties(${host} PROPERTIES SKIP_BUILD_RPATH ON
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

if(NOT TIERUP_SANITIZE)
  target_compile_options(host_threads PRIVATE -fsanitize=thread)
  target_link_options(host_threads PRIVATE -fsanitize=thread)
endif()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(file ${modules})
  cmake_path(GET file STEM module)
  string(REPLACE test_ "" name ${module})
  tierup_add_client_test(guest.${name} unittest --verbose tests.guest.${module})
endforeach()
