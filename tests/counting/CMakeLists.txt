file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tierup_add_test(
  counting_test
  SOURCES ${sources}
  LIBRARIES tierup_llvm_backend tierup_sdk_code tierup_test_support fmt::fmt)
tierup_test_first_tier(counting_test "native code*")
