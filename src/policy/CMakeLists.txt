blastwall_library(policy blastwall_base)
target_link_libraries(blastwall_policy PRIVATE ${UTF8PROC_LIBRARY})
target_include_directories(blastwall_policy SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
blastwall_embed(blastwall_policy logins/sign.sh)
