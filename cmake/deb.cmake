# `cpack` makes one .deb of every component.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tierup project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "JIT compiler as a service, for Lua 5.4 and CPython")
set(CPACK_PACKAGE_DESCRIPTION
    "An interpreter streams its profile to a daemon, and gets native code back.
This package has the daemon and its tool, the Lua and Python commands, and a
drop-in liblua5.4 that leaves the system's own in place.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION interpreters)
# It adds the third-party notices, and works out the dependencies.
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/finish_deb.cmake)
set(CPACK_TIERUP_BUILD ${PROJECT_BINARY_DIR})
get_property(python_clients GLOBAL PROPERTY TIERUP_PYTHON_CLIENTS)
foreach(target tierupd tierup-worker tierup-relay tierup tierup_shared_sdk tierup-grpc tierup-lua
               tierup_liblua tierup_liblua_cxx tierup-python ${python_clients} tierup-preload)
  if(TARGET ${target})
    list(APPEND CPACK_TIERUP_TARGETS ${target})
  endif()
endforeach()
# Not dependencies: Debian 12 has no Python 3.14, and only `tierup explain --html` runs Graphviz.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3.14 | python3.15, graphviz")
include(CPack)
