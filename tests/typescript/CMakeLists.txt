set(package ${CMAKE_CURRENT_BINARY_DIR}/blastwall)
add_test(NAME TypeScript.Build COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-typescript ${package})
set_tests_properties(TypeScript.Build PROPERTIES FIXTURES_SETUP typescript)

function(blastwall_node_test name file)
  add_test(NAME TypeScript.${name} COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(TypeScript.${name} PROPERTIES TIMEOUT 300 FIXTURES_REQUIRED typescript
                       ENVIRONMENT "BLASTWALL=$<TARGET_FILE:blastwall>;BLASTWALL_PACKAGE=${package};${ARGN}")
endfunction()

blastwall_node_test(Program api.test.mjs)
blastwall_node_test(ProgramAsOrdinaryUser api.test.mjs TEST_USER=65534)
blastwall_node_test(Server api.test.mjs TEST_SERVER=1)
blastwall_node_test(Failures failures.test.mjs)
blastwall_node_test(Manual manual.test.mjs)
