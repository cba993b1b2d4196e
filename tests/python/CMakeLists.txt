function(blastwall_pytest name)
  add_test(NAME Python.${name} COMMAND ${PROJECT_SOURCE_DIR}/.cache/python/bin/pytest --quiet ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(Python.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
endfunction()

blastwall_pytest(Binary --door=binary --ignore=tests/python/test_wheel.py)
blastwall_pytest(Server --door=server --ignore=tests/python/test_wheel.py)
if(NOT BLASTWALL_SANITIZE) # That program needs the sanitizers' libraries, so it is not for a manylinux wheel.
  blastwall_pytest(Wheel tests/python/test_wheel.py)
endif()
