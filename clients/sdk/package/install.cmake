# The component `sdk`. No installed file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Tierup)
set(data ${CMAKE_INSTALL_DATADIR}/tierup)

foreach(folder INCLUDEDIR DATADIR)
  file(RELATIVE_PATH from_libdir_to_${folder} ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_${folder}})
endforeach()

# tierup_install_library(TARGET NAME PC): Tierup::NAME for CMake, and PC for pkg-config.
function(tierup_install_library target name pc)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${name} COMPONENT sdk)
  install(EXPORT ${name} NAMESPACE Tierup:: DESTINATION ${package} COMPONENT sdk)
  configure_file(package/${pc}.pc.in ${pc}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${pc}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT sdk)
endfunction()

tierup_install_library(tierup_shared_sdk sdk tierup)
if(TARGET tierup-grpc)
  tierup_publish_headers(clients/sdk/relay/grpc_client.h)
  tierup_install_library(tierup-grpc grpc tierup-grpc)
endif()
install(DIRECTORY ${TIERUP_PUBLIC_HEADERS}/tierup TYPE INCLUDE COMPONENT sdk)

configure_file(package/TierupConfig.cmake.in TierupConfig.cmake @ONLY)
write_basic_package_version_file(TierupConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TierupConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/TierupConfigVersion.cmake
        DESTINATION ${package} COMPONENT sdk)

install(FILES ${PROJECT_SOURCE_DIR}/proto/tierup.proto ${PROJECT_SOURCE_DIR}/proto/blob.proto
              ${PROJECT_SOURCE_DIR}/proto/ops.def
        DESTINATION ${data}/proto COMPONENT sdk)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/stackvm ${PROJECT_SOURCE_DIR}/examples/classvm
        DESTINATION ${data}/examples COMPONENT sdk)
install(FILES ${PROJECT_SOURCE_DIR}/examples/get_blob.py DESTINATION ${data}/examples COMPONENT sdk)
