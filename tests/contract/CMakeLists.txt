add_executable(contract_tests contract_test.cpp)
target_link_libraries(contract_tests PRIVATE test_support)
add_dependencies(contract_tests blastwall)

# Runs the contract suite, and the tests of <folder>/*.cpp, behind one runtime, under a label.
#
# <folder>/prelude.sh comes before each test's script. It exports what selects the runtime, and defines `machines`,
# which prints how many of this test's exist. `<folder>/fixture start|stop FOLDER`, if there is one, prepares what the
# tests share, and they find that folder in $FIXTURE.
function(blastwall_contract folder label)
  string(MD5 build_id ${PROJECT_BINARY_DIR})
  set(shared /var/tmp/blastwall-${label}-${build_id})
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  if(EXISTS ${sources}/fixture)
    add_test(NAME ${label}.start COMMAND ${sources}/fixture start ${shared})
    add_test(NAME ${label}.stop COMMAND ${sources}/fixture stop ${shared})
    set_tests_properties(${label}.start PROPERTIES FIXTURES_SETUP ${label})
    set_tests_properties(${label}.stop PROPERTIES FIXTURES_CLEANUP ${label})
    set_tests_properties(${label}.start ${label}.stop PROPERTIES LABELS ${label} TIMEOUT 600
                         ENVIRONMENT BLASTWALL=$<TARGET_FILE:blastwall>)
  endif()
  file(GLOB own CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(programs contract_tests)
  if(own)
    add_executable(${folder}_tests ${own})
    target_link_libraries(${folder}_tests PRIVATE test_support blastwall_runtime)
    add_dependencies(${folder}_tests blastwall)
    list(APPEND programs ${folder}_tests)
  endif()
  foreach(program ${programs})
    gtest_discover_tests(${program} TEST_PREFIX ${label}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 300 LABELS ${label} FIXTURES_REQUIRED ${label}
                                    ENVIRONMENT BLASTWALL_CONTRACT=${sources}:${shared})
  endforeach()
endfunction()

blastwall_contract(native native)
add_test(NAME native.WindowsDrives COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/native/test_windows_drives.py)
set_tests_properties(native.WindowsDrives PROPERTIES LABELS native TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT
                     "BLASTWALL=$<TARGET_FILE:blastwall>;CXX=${CMAKE_CXX_COMPILER}")

blastwall_contract(e2b e2b)
string(MD5 build_id ${PROJECT_BINARY_DIR})
add_test(NAME e2b.OfficialSdk COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/e2b/sdk /var/tmp/blastwall-e2b-${build_id})
set_tests_properties(e2b.OfficialSdk PROPERTIES LABELS e2b FIXTURES_REQUIRED e2b TIMEOUT 300 SKIP_RETURN_CODE 77)
blastwall_contract(docker docker)

blastwall_contract(kubernetes kubernetes)
foreach(suite pods:Wall pods:WarmPods pods:Logins pods:Refusals pods:Losses pods:Restart fleet:Fleet)
  string(REPLACE : ".py;" script ${CMAKE_CURRENT_SOURCE_DIR}/kubernetes/test_${suite})
  string(REGEX REPLACE ".*:" kubernetes. name ${suite})
  add_test(NAME ${name} COMMAND python3 -B ${script})
  set_tests_properties(${name} PROPERTIES LABELS kubernetes FIXTURES_REQUIRED kubernetes TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
                       "BLASTWALL=$<TARGET_FILE:blastwall>;FIXTURE=/var/tmp/blastwall-kubernetes-${build_id}")
endforeach()
set_tests_properties(kubernetes.Restart kubernetes.Fleet PROPERTIES RUN_SERIAL ON)

# The stand-in for Firecracker is QEMU's x86 microvm.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  blastwall_contract(firecracker microvm)
endif()
