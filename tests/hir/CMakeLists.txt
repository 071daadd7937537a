file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tierup_add_test(hir_test SOURCES ${sources} LIBRARIES tierup_test_support)
