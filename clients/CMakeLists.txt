add_subdirectory(sdk)
add_subdirectory(lua)
