foreach(name terminal exits packages balance children page bad_input behaviour file_modes)
  tierup_add_client_test(explain.${name} unittest --verbose tests.explain.test_${name})
endforeach()
