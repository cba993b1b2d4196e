# With BLASTWALL_FUZZ the targets go into a libFuzzer program; otherwise into a test that replays their seeds.
set(sources connect.cpp context.cpp entry.cpp files.cpp inspectors.cpp link.cpp mcp.cpp network.cpp outward.cpp
            settings.cpp)
if(BLASTWALL_FUZZ)
  # Instrumented code is slow to compile, so of the other folders only the parsers are taken.
  set(parsers egress/json_scanner.cpp egress/masker.cpp egress/opening.cpp egress/prices.cpp
              egress/reported_usage.cpp egress/socks.cpp egress/usage_meter.cpp gate/call_reader.cpp gate/glob.cpp
              gate/provenance.cpp gate/tag_lookalikes.cpp net/http_head.cpp net/http_parser.cpp store/redaction.cpp
              runtime/link/frames.cpp runtime/link/multiplexer.cpp runtime/link/transfer.cpp workspace/transaction/git_index.cpp)
  list(APPEND parsers runtime/e2b/process_stream.cpp egress/names.cpp egress/git_push.cpp gate/sentences.cpp gate/glossary.cpp)
  list(APPEND parsers doors/mcp/message.cpp doors/mcp/raw_json.cpp doors/agents/shell_words.cpp store/log_records.cpp
              store/postgres.cpp store/database.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(blastwall_fuzz ${sources} ${parsers})
  target_link_libraries(blastwall_fuzz PRIVATE blastwall_inspect blastwall_policy ${ZLIB_LIBRARY})
  target_include_directories(blastwall_fuzz SYSTEM PRIVATE ${BEAST_INCLUDE_DIR} ${LIBPQ_INCLUDE_DIR})
  target_link_options(blastwall_fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()

find_package(GTest REQUIRED)
add_executable(fuzz_tests ${sources} seeds_test.cpp)
blastwall_join_sources(fuzz_tests)
target_compile_options(fuzz_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_compile_definitions(fuzz_tests PRIVATE BLASTWALL_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
target_link_libraries(fuzz_tests PRIVATE blastwall_mcp blastwall_agents GTest::gtest_main)
add_test(NAME FuzzTargets.KeepTheirPromisesOnTheSeeds COMMAND fuzz_tests)
