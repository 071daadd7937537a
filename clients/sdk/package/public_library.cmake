# Libraries and headers as a VM outside this tree sees them.
include(GNUInstallDirs)
set(TIERUP_PUBLIC_HEADERS ${PROJECT_BINARY_DIR}/include)

# tierup_add_public_library(TARGET SOURCE...): exports what the current folder's exports.map lists.
function(tierup_add_public_library target)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${TIERUP_PUBLIC_HEADERS}>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE -Wl,--version-script=${exports} -Wl,--gc-sections
                                        -Wl,--as-needed)
  set_target_properties(
    ${target} PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# tierup_publish_headers(FILE...): copies headers into one folder, where they name each other
# without this tree's paths.
function(tierup_publish_headers)
  foreach(file ${ARGN})
    cmake_path(GET file FILENAME name)
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(REGEX REPLACE "#include \"[a-z/]+/" "#include \"" text "${text}")
    file(CONFIGURE OUTPUT ${TIERUP_PUBLIC_HEADERS}/tierup/${name} CONTENT "@text@" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  endforeach()
endfunction()
