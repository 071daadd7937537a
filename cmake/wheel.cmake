# The wheel's contents, when pyproject.toml drives the build.
include(cmake/python_package.cmake)
tierup_install_python_package(.)

# For a wheel that is handed on. One that pip builds for its own machine may be on any system.
option(TIERUP_NOTICES "Add the third-party notices, which needs Debian's packages and Ninja" OFF)
if(TIERUP_NOTICES)
  get_property(client GLOBAL PROPERTY TIERUP_PYTHON_CLIENTS)
  install(CODE "
    include([[${PROJECT_SOURCE_DIR}/packaging/notices.cmake]])
    tierup_write_notices([[${SKBUILD_METADATA_DIR}/licenses]] [[${PROJECT_BINARY_DIR}]]
                         ${client} tierup-preload)"
    COMPONENT python)
endif()
