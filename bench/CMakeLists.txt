# The runner chooses its library, with LD_LIBRARY_PATH.
add_executable(per_request EXCLUDE_FROM_ALL per_request.cpp)
target_link_libraries(per_request PRIVATE stock_liblua)
set_target_properties(per_request PROPERTIES SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stock)
add_dependencies(stock per_request)
