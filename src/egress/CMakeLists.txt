blastwall_library(egress blastwall_gate blastwall_net ${ZLIB_LIBRARY})
