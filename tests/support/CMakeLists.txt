file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tierup_test_support STATIC ${sources})
target_link_libraries(tierup_test_support PUBLIC tierup_hir PRIVATE fmt::fmt)
target_compile_definitions(tierup_test_support PRIVATE TIERUP_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
