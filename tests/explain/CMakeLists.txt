foreach(name terminal page bad_input behaviour)
  tierup_add_client_test(explain.${name} unittest --verbose tests.explain.test_${name})
endforeach()
