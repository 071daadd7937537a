find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

add_library(
  tierup_sdk_code STATIC blob_reader.cpp chunk_object.cpp code_arena.cpp debugger_entry.cpp
  exit_table.cpp exit_routine.S keep_dlerror.cpp loaded_code.cpp using_loader.cpp)
set_target_properties(tierup_sdk_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tierup_sdk_code SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tierup_sdk_code PUBLIC tierup_ops PRIVATE tierup_sdk_transport m)
