add_library(tierup_decoders STATIC targets.cpp)
target_link_libraries(tierup_decoders PUBLIC tierup_server tierup_first_tier tierup_llvm_backend
                                             tierup_sdk tierup_sdk_code tierup_test_support)

tierup_add_test(decoders_test SOURCES findings_test.cpp LIBRARIES tierup_decoders)
target_compile_definitions(decoders_test PRIVATE
                           TIERUP_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")

if(TIERUP_SANITIZE MATCHES fuzzer)
  add_executable(decoder_fuzzer fuzzer.cpp)
  target_link_libraries(decoder_fuzzer PRIVATE tierup_decoders)
  target_link_options(decoder_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
