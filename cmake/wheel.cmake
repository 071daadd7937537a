# The wheel's contents, when pyproject.toml drives the build.
include(cmake/python_package.cmake)
tierup_install_python_package(.)
