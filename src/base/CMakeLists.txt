blastwall_library(base nlohmann_json::nlohmann_json ${CRYPTO_LIBRARY})
target_include_directories(blastwall_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(blastwall_base SYSTEM PUBLIC ${EXPECTED_INCLUDE_DIR})
target_compile_features(blastwall_base PUBLIC cxx_std_20)
