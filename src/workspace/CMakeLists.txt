blastwall_library(workspace blastwall_policy ${ZLIB_LIBRARY})
