foreach(name alerts chart compose pods secrets)
  tierup_add_client_test(deploy.${name} unittest --verbose tests.deploy.test_${name})
endforeach()
