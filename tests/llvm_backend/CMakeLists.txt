file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tierup_add_test(
  llvm_backend_test
  SOURCES ${sources}
  LIBRARIES tierup_llvm_backend tierup_sdk_code tierup_test_support tierup_blob_proto fmt::fmt)
target_link_options(llvm_backend_test PRIVATE LINKER:--wrap=mmap,--wrap=mprotect)
tierup_test_first_tier(llvm_backend_test "~[llvm]~[.]")
