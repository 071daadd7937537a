file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tierup_add_test(regions_test SOURCES ${sources} LIBRARIES tierup_regions_wire tierup_test_support)
