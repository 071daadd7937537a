set(TIERUP_LUA_SOURCE "" CACHE PATH "Lua 5.4.4's source: the folder that holds src/")
if(NOT EXISTS "${TIERUP_LUA_SOURCE}/src/lvm.c")
  message(FATAL_ERROR "Set TIERUP_LUA_SOURCE to an unpacked Lua 5.4.4: the folder that holds src/. "
                      "./dev build gets Debian's.")
endif()

# Patch a copy, and touch only the files whose result changed.
set(lua ${CMAKE_CURRENT_BINARY_DIR}/src)
set(staging ${CMAKE_CURRENT_BINARY_DIR}/staging)
file(REMOVE_RECURSE ${staging})
file(COPY ${TIERUP_LUA_SOURCE}/src/ DESTINATION ${staging} NO_SOURCE_PERMISSIONS
     FILES_MATCHING PATTERN "*.[ch]")
execute_process(COMMAND patch -s -p1 -F0 -i ${CMAKE_CURRENT_SOURCE_DIR}/hooks.patch
                WORKING_DIRECTORY ${staging} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hooks.patch)
# Debian's luaconf.h takes its module paths from this header.
file(WRITE ${staging}/lua5.4-deb-multiarch.h
     "#define DEB_HOST_MULTIARCH \"${CMAKE_LIBRARY_ARCHITECTURE}\"\n")
file(GLOB staged RELATIVE ${staging} ${staging}/*.[ch])
foreach(file ${staged})
  configure_file(${staging}/${file} ${lua}/${file} COPYONLY)
endforeach()

add_library(tierup_lua_headers INTERFACE)
target_include_directories(tierup_lua_headers SYSTEM INTERFACE ${lua})
target_compile_definitions(tierup_lua_headers INTERFACE LUA_COMPAT_5_3 LUA_USE_LINUX
                                                        LUA_USER_H="clients/lua/hooks.h")
# Unbounded tail calls pass through tierup_interpret, so they need C's own in every build type.
target_compile_options(tierup_lua_headers INTERFACE -O2 -foptimize-sibling-calls)
target_link_libraries(tierup_lua_headers INTERFACE tierup_ops)

# One translation unit, so that the interpreter and the libraries inline lookups, calls and the API.
set(core lzio lctype lopcodes lmem lundump ldump lstate lgc llex lcode lparser ldebug lfunc lobject
         ltm lstring ltable ldo lvm lapi)
set(libraries lauxlib lbaselib lcorolib ldblib liolib lmathlib loadlib loslib lstrlib ltablib
              lutf8lib linit)
foreach(group core libraries)
  list(TRANSFORM ${group} REPLACE "(.+)" "${lua}/\\1.c")
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP lua)
endforeach()
add_library(tierup_lua_stock OBJECT ${core} ${libraries} ${lua}/lua.c)
set_target_properties(tierup_lua_stock PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                                  EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(tierup_lua_stock PRIVATE LUA_USE_READLINE)
target_compile_options(tierup_lua_stock PRIVATE -w)
target_link_libraries(tierup_lua_stock PUBLIC tierup_lua_headers)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tierup-lua ${sources})
target_link_libraries(tierup-lua PRIVATE tierup_lua_stock tierup_sdk readline m dl)
# It replaces malloc itself, so a C module may still free a state's blocks with its own allocator.
if(NOT TIERUP_SANITIZE)
  find_library(TIERUP_MIMALLOC mimalloc REQUIRED)
  target_link_libraries(tierup-lua PRIVATE ${TIERUP_MIMALLOC})
endif()
# Loading libstdc++ would take longer than most scripts do.
target_link_options(tierup-lua PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,-E
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
