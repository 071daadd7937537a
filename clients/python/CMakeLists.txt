set(TIERUP_PYTHON "" CACHE FILEPATH "The Python 3.14 to build the client for; none if empty")
if(SKBUILD)
  set(TIERUP_PYTHON ${Python_EXECUTABLE})
endif()
if(NOT TIERUP_PYTHON)
  return()
endif()
execute_process(
  COMMAND ${TIERUP_PYTHON} -I -c "import sysconfig as s
print(s.get_path('include'), s.get_config_var('EXT_SUFFIX'), sep=';', end='')"
  OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT facts include suffix)

# The package, laid out as it is installed.
set(package ${PROJECT_BINARY_DIR}/lib/tierup/python/tierup)
foreach(file __init__.py __main__.py _launch.py)
  configure_file(tierup/${file} ${package}/${file} COPYONLY)
endforeach()
# A link, so that tierup-python itself holds no path of this machine.
file(CREATE_LINK ${TIERUP_PYTHON} ${package}/../default-python SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS vm/*.cpp runtime/*.cpp runtime/generic/*.cpp profile/*.cpp
     translate/*.cpp entry/*.cpp)
add_library(tierup_python MODULE vm/opcodes.c ${sources})
target_include_directories(tierup_python SYSTEM PRIVATE ${include})
target_link_libraries(tierup_python PRIVATE tierup_sdk)
target_compile_options(tierup_python PRIVATE -fno-strict-aliasing -fno-plt
                       $<$<COMPILE_LANGUAGE:CXX>:-Wno-invalid-offsetof>)
target_link_options(tierup_python PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(
  tierup_python PROPERTIES OUTPUT_NAME _tierup PREFIX "" SUFFIX ${suffix}
  LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CXX_EXTENSIONS ON
  INTERPROCEDURAL_OPTIMIZATION ON)

file(GLOB preload_sources CONFIGURE_DEPENDS launch/*.c)
add_library(tierup-preload MODULE ${preload_sources})
target_include_directories(tierup-preload PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tierup-preload SYSTEM PRIVATE ${include})
# Binding at load, since a child of vfork must not run the loader.
target_link_options(tierup-preload PRIVATE -Wl,-z,now)
target_compile_definitions(tierup-preload PRIVATE TIERUP_MODULE="_tierup${suffix}")
set_target_properties(tierup-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                      C_VISIBILITY_PRESET hidden)

if(SKBUILD)
  return()
endif()
add_executable(tierup-python launch/main.cpp)
# It only starts another program, so it must load quickly.
target_link_options(tierup-python PRIVATE -static -Wl,--gc-sections)
add_dependencies(tierup-python tierup_python tierup-preload)
