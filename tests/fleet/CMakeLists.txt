file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(file ${modules})
  cmake_path(GET file STEM module)
  string(REPLACE test_ "" name ${module})
  tierup_add_client_test(fleet.${name} unittest --verbose tests.fleet.${module})
endforeach()

add_library(fleet_pretence MODULE pretence.c)
set_target_properties(fleet_pretence PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
