// usage: library_door POLICY_FILE TOOL ARGS_JSON. Exits with 1 if the call is denied.
#include "blastwall/blastwall.hpp"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto run = blastwall::Run::start({.policy_file = argv[1]});
  const bool may_proceed = run.check(argv[2], argv[3]).may_proceed();
  run.end();
  return may_proceed ? 0 : 1;
}
