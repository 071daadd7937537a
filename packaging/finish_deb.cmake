# CPack runs this on the staged files, before it packs them.
include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
tierup_write_notices(${usr}/share/doc/tierup/third-party ${CPACK_TIERUP_BUILD}
                     ${CPACK_TIERUP_TARGETS})

# Only a host that has gRPC already loads libtierup-grpc, so its libraries are merely suggested.
file(GLOB programs ${usr}/bin/*)
file(GLOB_RECURSE required ${usr}/lib/*.so*)
set(optional ${required})
list(FILTER required EXCLUDE REGEX /libtierup-grpc[^/]*$)
list(FILTER optional INCLUDE REGEX /libtierup-grpc[^/]*$)
# dpkg-shlibdeps wants to run in a source package.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(
  COMMAND dpkg-shlibdeps -O --warnings=0 -dDepends ${programs} ${required} -dSuggests ${optional}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_VARIABLE fields COMMAND_ERROR_IS_FATAL ANY)
if(fields MATCHES "Depends=([^\n]+)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
endif()
if(fields MATCHES "Suggests=([^\n]+)")
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", ${CMAKE_MATCH_1}")
endif()
