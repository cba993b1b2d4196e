blastwall_library(library blastwall_engine)
add_library(blastwall::blastwall ALIAS blastwall_library)
