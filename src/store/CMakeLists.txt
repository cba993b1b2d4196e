blastwall_library(store blastwall_policy ${SQLITE_LIBRARY} ${CMAKE_DL_LIBS} m)
