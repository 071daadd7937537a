add_subdirectory(sdk)
add_subdirectory(lua)
add_subdirectory(python)
