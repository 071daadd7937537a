set(TIERUP_LUA_SOURCE "" CACHE PATH "Lua's source: the folder that holds src/")
set(original ${TIERUP_LUA_SOURCE}/src)
# The translations mirror the interpreter, so a new release must be read before it is let in.
if(EXISTS "${original}/lvm.c")
  file(STRINGS ${original}/lua.h is_supported REGEX "define LUA_VERSION_RELEASE\t\"[7-9]\"")
endif()
if(NOT is_supported)
  message(FATAL_ERROR "Set TIERUP_LUA_SOURCE to an unpacked Lua 5.4.7, 5.4.8 or 5.4.9: the folder "
                      "that holds src/. ./dev build gets Debian 13's, as .deps/lua5.4-debian13.")
endif()

# Patch a copy, and touch only the files whose result changed.
set(lua ${CMAKE_CURRENT_BINARY_DIR}/src)
set(staging ${CMAKE_CURRENT_BINARY_DIR}/staging)
file(REMOVE_RECURSE ${staging})
file(COPY ${original}/ DESTINATION ${staging} NO_SOURCE_PERMISSIONS
     FILES_MATCHING PATTERN "*.[ch]")
execute_process(COMMAND patch -s -p1 -F0 -i ${CMAKE_CURRENT_SOURCE_DIR}/hooks.patch
                WORKING_DIRECTORY ${staging} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hooks.patch)
file(GLOB staged RELATIVE ${staging} ${staging}/*.[ch])
foreach(file ${staged})
  configure_file(${staging}/${file} ${lua}/${file} COPYONLY)
endforeach()

# What Debian builds Lua with. Its luaconf.h takes the module paths from this header.
add_library(tierup_lua_settings INTERFACE)
file(CONFIGURE OUTPUT debian/lua5.4-deb-multiarch.h
     CONTENT "#define DEB_HOST_MULTIARCH \"${CMAKE_LIBRARY_ARCHITECTURE}\"\n")
target_include_directories(tierup_lua_settings SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/debian)
target_compile_definitions(tierup_lua_settings INTERFACE LUA_COMPAT_5_3 LUA_USE_LINUX
                                                         LUA_USE_READLINE)

add_library(tierup_lua_headers INTERFACE)
target_include_directories(tierup_lua_headers SYSTEM INTERFACE ${lua})
target_compile_definitions(tierup_lua_headers INTERFACE LUA_USER_H="clients/lua/vm/hooks.h")
# Unbounded tail calls pass through tierup_interpret, so they need C's own in every build type.
target_compile_options(tierup_lua_headers INTERFACE -O2 -foptimize-sibling-calls)
target_link_libraries(tierup_lua_headers INTERFACE tierup_lua_settings tierup_ops)

set(units lzio lctype lopcodes lmem lundump ldump lstate lgc llex lcode lparser ldebug lfunc lobject
          ltm lstring ltable ldo lvm lapi lauxlib lbaselib lcorolib ldblib liolib lmathlib loadlib
          loslib lstrlib ltablib lutf8lib linit)
include(stock.cmake)

# One translation unit, so that the interpreter and the libraries inline lookups, calls and the API.
list(TRANSFORM units REPLACE "(.+)" "${lua}/\\1.c" OUTPUT_VARIABLE patched)
set_source_files_properties(${patched} PROPERTIES UNITY_GROUP lua)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(entry/main|library/(exceptions|mangled_names))\\.cpp$")

# Clang would merge the instructions' dispatch, and spill the frame to hoist rare addresses. Undoing
# that pays for the counting, so that code that is only interpreted is as quick as in stock.
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  set(dispatch_options enable-tail-merge=false simplifycfg-sink-common=false disable-machine-licm
                       tail-dup-placement-threshold=12)
  list(TRANSFORM dispatch_options PREPEND "SHELL:-mllvm -")
endif()

# Gives a target its own build of Lua, as TARGET_vm. The program and the libraries share nothing, so
# that the program pays nothing for position-independent code.
function(tierup_embed_lua target)
  add_library(${target}_vm OBJECT ${patched})
  set_target_properties(${target}_vm PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                                EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${target}_vm PRIVATE -w ${dispatch_options})
  target_link_libraries(${target}_vm PUBLIC tierup_lua_headers)
  target_link_libraries(${target} PRIVATE ${target}_vm tierup_sdk m dl)
  target_link_options(${target} PRIVATE -Wl,--gc-sections)
  # It would hide a sanitizer's malloc from the C library.
  if(NOT TIERUP_SANITIZE)
    target_link_options(${target} PRIVATE
                        -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  endif()
endfunction()

# Loading libstdc++ would take longer than most scripts do.
set(static_runtime -static-libstdc++ -static-libgcc)

add_executable(tierup-lua entry/main.cpp ${sources})
tierup_embed_lua(tierup-lua)
target_sources(tierup-lua_vm PRIVATE ${lua}/lua.c)
set_source_files_properties(${lua}/lua.c PROPERTIES COMPILE_DEFINITIONS main=tierup_stock_main)
target_link_libraries(tierup-lua PRIVATE readline)
target_link_options(tierup-lua PRIVATE -Wl,-E ${static_runtime})

# The drop-ins: liblua5.4.so.0, and liblua5.4-c++.so.0, in which errors are C++ exceptions.
add_library(tierup_liblua_jit OBJECT ${sources})
target_link_libraries(tierup_liblua_jit PUBLIC tierup_lua_headers tierup_sdk)
add_library(tierup_liblua SHARED)
add_library(tierup_liblua_cxx SHARED library/exceptions.cpp library/mangled_names.cpp)
foreach(header lua lauxlib lualib)
  file(STRINGS ${original}/${header}.h declarations REGEX "^LUA[A-Z]*_API")
  string(REGEX MATCHALL "\\(lua[A-Za-z0-9_]*\\)" names "${declarations}")
  list(APPEND api ${names})
endforeach()
list(JOIN api "\nTIERUP_API" api)
file(CONFIGURE OUTPUT ${lua}/lua_api.def CONTENT "TIERUP_API${api}\n")
foreach(target tierup_liblua tierup_liblua_cxx)
  tierup_embed_lua(${target})
  target_link_libraries(${target} PRIVATE tierup_liblua_jit)
  set_target_properties(${target} PROPERTIES SOVERSION 0
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tierup/lua)
  # The SDK's process-wide state is never freed, so a host's dlclose must not unload it.
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete)
endforeach()
foreach(target tierup_liblua_jit tierup_liblua_vm tierup_liblua_cxx_vm)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
endforeach()
set_target_properties(tierup_liblua PROPERTIES OUTPUT_NAME lua5.4)
target_link_options(tierup_liblua PRIVATE ${static_runtime})
set_target_properties(tierup_liblua_cxx PROPERTIES OUTPUT_NAME lua5.4-c++)
target_compile_options(tierup_liblua_cxx_vm PRIVATE -fexceptions -DTIERUP_ERRORS_ARE_EXCEPTIONS)
