find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the compiler, not in their own code.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

add_library(test_support STATIC support/scratch.cpp support/session.cpp)
target_compile_definitions(test_support PRIVATE BLASTWALL_PROGRAM="$<TARGET_FILE:blastwall>")
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC blastwall_base GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY})

# Makes the program <folder>_tests from the files in tests/<folder>.
function(blastwall_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  blastwall_join_sources(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  set(filter "*")
  if(folder STREQUAL "store")
    set(filter "-*Postgres*") # These share a server, and so a process.
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "${filter}"
                       PROPERTIES TIMEOUT 120 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

blastwall_tests(base)
blastwall_tests(inspect blastwall_inspect)
blastwall_tests(gate blastwall_gate)
blastwall_tests(policy blastwall_policy)
blastwall_tests(net blastwall_net)
blastwall_tests(judge blastwall_judge)
blastwall_tests(store blastwall_store)
target_compile_definitions(store_tests PRIVATE BLASTWALL_POSTGRES_SERVER="${CMAKE_CURRENT_SOURCE_DIR}/store/postgres-server")
add_dependencies(store_tests blastwall)
add_test(NAME Store.Postgres COMMAND store_tests --gtest_filter=*Postgres*)
set_tests_properties(Store.Postgres PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")
blastwall_tests(engine blastwall::blastwall)

# These drive the built program.
blastwall_tests(runtime util blastwall_runtime)
set_source_files_properties(runtime/caps_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Its suite has the name of a type.
blastwall_tests(workspace blastwall_workspace)
blastwall_tests(egress blastwall_egress)
blastwall_tests(doors)
foreach(folder runtime workspace doors egress)
  add_dependencies(${folder}_tests blastwall)
endforeach()
target_compile_definitions(doors_tests PRIVATE BLASTWALL_EXAMPLE="$<TARGET_FILE:guarded_loop>")
add_dependencies(doors_tests guarded_loop)
target_compile_definitions(egress_tests PRIVATE BLASTWALL_SITE="${CMAKE_CURRENT_SOURCE_DIR}/egress/site")

# tests/agents/run takes the other agents too.
add_test(NAME RealAgent.Claude COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/agents/run claude $<TARGET_FILE:blastwall>)
set_tests_properties(RealAgent.Claude PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
add_subdirectory(contract)
add_subdirectory(python)
add_subdirectory(typescript)
add_subdirectory(delivery)
foreach(suite proxy threats official)
  add_test(NAME mcp_${suite} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/doors/mcp/test_${suite}.py)
  set_tests_properties(mcp_${suite} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
                       ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
endforeach()
foreach(suite calls access schema replicas rates)
  add_test(NAME service_${suite} COMMAND python3 -B -W ignore ${CMAKE_CURRENT_SOURCE_DIR}/doors/http/test_${suite}.py)
  set_tests_properties(service_${suite} PROPERTIES TIMEOUT 300 ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
endforeach()
foreach(suite references readme)
  add_test(NAME docs_${suite} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/docs/test_${suite}.py)
  set_tests_properties(docs_${suite} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
endforeach()
foreach(suite forms limits)
  add_test(NAME input_${suite} COMMAND python3 -B -W ignore ${CMAKE_CURRENT_SOURCE_DIR}/doors/input/test_${suite}.py)
  set_tests_properties(input_${suite} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "BLASTWALL=$<TARGET_FILE:blastwall>;SANITIZED=$<BOOL:${BLASTWALL_SANITIZE}>")
endforeach()
if(NOT BLASTWALL_SANITIZE) # The soak traces the program and bounds its memory; that one allows neither.
  add_test(NAME soak COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/soak/soak.py $<TARGET_FILE:blastwall> --short)
  set_tests_properties(soak PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 PROCESSORS 2)
endif()
add_test(NAME dashboard COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/doors/http/dashboard/run)
set_tests_properties(dashboard PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
foreach(suite pruning fixtures)
  add_test(NAME state_${suite} COMMAND python3 -B -W ignore ${CMAKE_CURRENT_SOURCE_DIR}/state/test_${suite}.py)
  set_tests_properties(state_${suite} PROPERTIES TIMEOUT 300 ENVIRONMENT
                       "BLASTWALL=$<TARGET_FILE:blastwall>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/doors/http")
endforeach()
