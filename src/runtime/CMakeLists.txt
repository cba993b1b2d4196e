blastwall_library(runtime blastwall_wall blastwall_process)
target_link_libraries(blastwall_runtime PRIVATE blastwall_egress blastwall_workspace ${YAML_LIBRARY})
target_include_directories(blastwall_runtime SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
add_dependencies(blastwall_runtime blastwall-guest blastwall-joiner)
# Link-time optimisation doesn't see symbols that are defined in assembly.
set_source_files_properties(machines/guest_program.cpp PROPERTIES COMPILE_OPTIONS -fno-lto SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS BLASTWALL_GUEST_FOLDER="${PROJECT_BINARY_DIR}/guest"
                            OBJECT_DEPENDS "${PROJECT_BINARY_DIR}/guest/blastwall-guest;${PROJECT_BINARY_DIR}/guest/blastwall-joiner")

# A container's seccomp profile needs the table's calls by name: SYS_read is read, and kFutexWait is futex_wait.
file(READ ../wall/plan/syscall_table.hpp table)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../wall/plan/syscall_table.hpp)
string(REGEX MATCHALL "SYS_[a-z0-9_]+|int k[A-Za-z0-9]+" calls "${table}")
list(TRANSFORM calls REPLACE "SYS_|int k" "")
list(TRANSFORM calls REPLACE "([a-z])([A-Z])" "\\1_\\2")
list(TRANSFORM calls TOLOWER)
list(JOIN calls " " calls)
target_include_directories(blastwall_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
file(CONFIGURE OUTPUT embedded/syscall_names.inc CONTENT "\"@calls@\"\n" @ONLY)
