include(package/public_library.cmake)

foreach(part transport relay code)
  add_subdirectory(${part})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp policy/*.cpp)
add_library(tierup_sdk STATIC ${sources})
target_link_libraries(tierup_sdk PUBLIC tierup_ops PRIVATE tierup_sdk_code tierup_sdk_transport)
set_target_properties(tierup_sdk PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The same code for other VMs. Ours link it statically, which starts faster.
tierup_add_public_library(tierup_shared_sdk $<TARGET_OBJECTS:tierup_sdk>)
target_link_libraries(tierup_shared_sdk PRIVATE tierup_sdk_code tierup_sdk_transport)
set_target_properties(tierup_shared_sdk PROPERTIES OUTPUT_NAME tierup)
tierup_publish_headers(clients/sdk/tierup.h clients/sdk/tierup_journal.h
                       clients/sdk/emitter.h clients/sdk/translation.h
                       clients/sdk/distrusted.h clients/sdk/divisors.h clients/sdk/observations.h
                       clients/sdk/tracelet.h clients/sdk/translator.h
                       clients/sdk/loop_jit.h clients/sdk/loop_translator.h
                       clients/sdk/stack_translator.h
                       proto/ops.h proto/ops.def)
include(package/install.cmake)
