# Links the backend into tierup-worker. Loading the shared libLLVM would add about 20 ms to every
# cold start, so the worker takes LLVM's archives in its place.
option(TIERUP_STATIC_LLVM "Link LLVM statically into the worker where its archives are installed" ON)

get_directory_property(llvm_tools DIRECTORY ${PROJECT_SOURCE_DIR}/llvm_backend
                       DEFINITION LLVM_TOOLS_BINARY_DIR)
execute_process(
  COMMAND ${llvm_tools}/llvm-config --link-static --libfiles orcjit passes x86 aarch64codegen
  OUTPUT_VARIABLE llvm_archives
  RESULT_VARIABLE llvm_archives_missing
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_library(TIERUP_ZLIB z)
find_library(TIERUP_ZSTD NAMES zstd libzstd.so.1)

if(TIERUP_STATIC_LLVM AND NOT llvm_archives_missing AND TIERUP_ZLIB AND TIERUP_ZSTD)
  separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
  get_target_property(backend_needs tierup_llvm_backend LINK_LIBRARIES)
  list(REMOVE_ITEM backend_needs LLVM)
  add_dependencies(tierup-worker tierup_llvm_backend)
  target_link_libraries(tierup-worker PRIVATE $<TARGET_FILE:tierup_llvm_backend> ${backend_needs}
                                              ${llvm_archives} ${TIERUP_ZLIB} ${TIERUP_ZSTD})
  # Not position-independent: the loader would have to relocate megabytes of LLVM's tables.
  target_link_options(tierup-worker PRIVATE -no-pie -Wl,--gc-sections)
else()
  target_link_libraries(tierup-worker PRIVATE tierup_llvm_backend)
endif()
