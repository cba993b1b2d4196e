foreach(suite settings git projects outward)
  add_test(NAME logins_${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run test_${suite})
  set_tests_properties(logins_${suite} PROPERTIES COST 100 TIMEOUT 600 SKIP_RETURN_CODE 77
                       ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
endforeach()
