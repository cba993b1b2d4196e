add_executable(guarded_loop guarded_loop.cpp)
target_link_libraries(guarded_loop PRIVATE blastwall::blastwall)
