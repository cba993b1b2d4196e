# The components are `program` and `library`. Both need only what building the target `blastwall` has made.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS blastwall COMPONENT program)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(FILES packaging/policy.schema.json packaging/blastwall.service DESTINATION ${data}/blastwall COMPONENT program)
install(DIRECTORY examples/policies packaging/apparmor DESTINATION ${data}/blastwall COMPONENT program)

# These are made from the program's own help, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  # The folder is made now, so that it isn't root's after `sudo cmake --install`.
  file(MAKE_DIRECTORY ${manual})
  install(CODE "execute_process(COMMAND python3 -B [[${PROJECT_SOURCE_DIR}/packaging/manual/generate.py]]
                                        [[$<TARGET_FILE:blastwall>]] [[${manual}]] RESULT_VARIABLE status)
                if(NOT status EQUAL 0)
                  message(FATAL_ERROR \"python3 couldn't make the man page and the completions: \${status}\")
                endif()" COMPONENT program)
  install(FILES ${manual}/blastwall.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
  install(FILES ${manual}/blastwall DESTINATION ${data}/bash-completion/completions COMPONENT program)
  install(FILES ${manual}/_blastwall DESTINATION ${data}/zsh/site-functions COMPONENT program)
  install(FILES ${manual}/blastwall.fish DESTINATION ${data}/fish/vendor_completions.d COMPONENT program)
endif()

# Adds a target to the list `archives`, before those of ours that it links, as the linker needs them.
function(blastwall_gather_archives target)
  if(NOT target MATCHES "^blastwall_" OR target IN_LIST archives)
    return()
  endif()
  get_target_property(linked ${target} LINK_LIBRARIES)
  foreach(library IN LISTS linked)
    blastwall_gather_archives(${library})
  endforeach()
  set(archives ${target} ${archives} PARENT_SCOPE)
endfunction()

# install(EXPORT) would make a consumer find the headers of every library that ours use among themselves.
set(archives "")
blastwall_gather_archives(blastwall_library)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/blastwall)
configure_package_config_file(cmake/blastwall-config.cmake.in blastwall-config.cmake INSTALL_DESTINATION ${config}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(blastwall-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS ${archives} ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/blastwall COMPONENT library)
if(LTO_COMPILE_OPTIONS)
  # Only this very compiler could read the part that is for link-time optimisation.
  install(CODE "cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
                set(folder [[${CMAKE_INSTALL_LIBDIR}/blastwall]])
                cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY \${prefix})
                file(GLOB installed \"\$ENV{DESTDIR}\${folder}/*.a\")
                foreach(archive IN LISTS installed)
                  execute_process(COMMAND [[${CMAKE_OBJCOPY}]] -R .gnu.lto_* -R .gnu.debuglto_* \${archive} COMMAND_ERROR_IS_FATAL ANY)
                endforeach()" COMPONENT library)
endif()
install(DIRECTORY include/blastwall TYPE INCLUDE COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/blastwall-config.cmake ${PROJECT_BINARY_DIR}/blastwall-config-version.cmake
        DESTINATION ${config} COMPONENT library)
