# The op table alone: all that the SDK needs.
add_library(tierup_ops INTERFACE)
target_include_directories(tierup_ops INTERFACE ${PROJECT_SOURCE_DIR})

if(NOT TIERUP_DAEMON)
  return()
endif()

find_package(Protobuf REQUIRED GLOBAL)

# tierup_add_proto(TARGET FILE): a library of FILE's messages, included as "DIR/NAME.pb.h".
function(tierup_add_proto target file)
  cmake_path(GET file STEM stem)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb)
  add_custom_command(
    OUTPUT ${out}.cc ${out}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${file}
    DEPENDS ${file})
  add_library(${target} STATIC ${out}.cc)
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

tierup_add_proto(tierup_proto tierup.proto)
tierup_add_proto(tierup_blob_proto blob.proto)
tierup_add_proto(tierup_journal_proto journal.proto)
