blastwall_library(inspect blastwall_base)
target_link_libraries(blastwall_inspect PRIVATE blastwall_tree_sitter ${UTF8PROC_LIBRARY})
target_include_directories(blastwall_inspect SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
