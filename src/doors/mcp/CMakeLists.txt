blastwall_library(mcp blastwall_service)
target_compile_definitions(blastwall_mcp PRIVATE BLASTWALL_VERSION="${PROJECT_VERSION}")
