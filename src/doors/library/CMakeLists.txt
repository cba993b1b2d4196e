blastwall_library(library blastwall_reports)
add_library(blastwall::blastwall ALIAS blastwall_library)
