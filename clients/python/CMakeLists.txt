set(TIERUP_PYTHON "" CACHE STRING
    "The Pythons to build a client for, one of each version. tierup-python prefers the first")
if(SKBUILD)
  set(TIERUP_PYTHON ${Python_EXECUTABLE})
endif()
if(NOT TIERUP_PYTHON)
  return()
endif()

# The package, laid out as it is installed.
set(package ${PROJECT_BINARY_DIR}/lib/tierup/python/tierup)
foreach(file __init__.py __main__.py _launch.py)
  configure_file(tierup/${file} ${package}/${file} COPYONLY)
endforeach()
# A link, so that tierup-python itself holds no path of this machine.
list(GET TIERUP_PYTHON 0 default_python)
file(CREATE_LINK ${default_python} ${package}/../default-python SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS vm/*.cpp runtime/*.cpp runtime/generic/*.cpp profile/*.cpp
     translate/*.cpp entry/*.cpp)
# It stands for the clients, each of which is tierup_python3.N.
add_custom_target(tierup_python ALL)
set(minors "")
foreach(python ${TIERUP_PYTHON})
  execute_process(
    COMMAND ${python} -I -c "import sys, sysconfig as s
print(sys.version_info.minor, s.get_path('include'), s.get_config_var('EXT_SUFFIX'), sep=';', end='')"
    OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT facts minor include suffix)
  if(minor IN_LIST minors)
    message(FATAL_ERROR "TIERUP_PYTHON names Python 3.${minor} twice")
  endif()
  set(client tierup_python3.${minor})
  add_library(${client} MODULE vm/opcodes.c ${sources})
  target_include_directories(${client} SYSTEM PRIVATE ${include})
  target_link_libraries(${client} PRIVATE tierup_sdk)
  target_compile_options(${client} PRIVATE -fno-strict-aliasing -fno-plt
                         $<$<COMPILE_LANGUAGE:CXX>:-Wno-invalid-offsetof>)
  target_link_options(${client} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections
                      -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(
    ${client} PROPERTIES OUTPUT_NAME _tierup PREFIX "" SUFFIX ${suffix} DEFINE_SYMBOL ""
    LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
    CXX_EXTENSIONS ON INTERPROCEDURAL_OPTIMIZATION ON)
  if(minors)
    # clang-tidy would check each file again.
    set_target_properties(${client} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  add_dependencies(tierup_python ${client})
  list(APPEND minors ${minor})
endforeach()
set_property(GLOBAL PROPERTY TIERUP_PYTHON_MINORS ${minors})
list(TRANSFORM minors PREPEND tierup_python3. OUTPUT_VARIABLE clients)
set_property(GLOBAL PROPERTY TIERUP_PYTHON_CLIENTS ${clients})

# It serves every version, since it needs only the stable ABI.
file(GLOB preload_sources CONFIGURE_DEPENDS launch/*.c)
add_library(tierup-preload MODULE ${preload_sources})
target_include_directories(tierup-preload PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tierup-preload SYSTEM PRIVATE ${include})
# Binding at load, since a child of vfork must not run the loader.
target_link_options(tierup-preload PRIVATE -Wl,-z,now)
string(REPLACE -3${minor}- -3%d- module_format _tierup${suffix})
target_compile_definitions(tierup-preload PRIVATE TIERUP_MODULE="${module_format}")
set_target_properties(tierup-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                      C_VISIBILITY_PRESET hidden)

if(SKBUILD)
  return()
endif()
add_executable(tierup-python launch/main.cpp)
target_include_directories(tierup-python PRIVATE ${PROJECT_SOURCE_DIR})
list(JOIN minors , minors)
target_compile_definitions(tierup-python PRIVATE TIERUP_BUILT_MINOR_VERSIONS=${minors})
# It only starts another program, so it must load quickly.
target_link_options(tierup-python PRIVATE -static -Wl,--gc-sections)
add_dependencies(tierup-python tierup_python tierup-preload)
