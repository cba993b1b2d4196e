// An agent loop in miniature: ask the gate about a tool of your own, and run commands behind the wall.
#include <blastwall/blastwall.hpp>
#include <iostream>

int main() try {
  const blastwall::Run run = blastwall::Run::start({.settings = {{"max_exec_seconds", "60"}}});

  const blastwall::Decision decision =
      run.check("write_file", R"({"path": "/srv/notes.txt", "content": "hi"})");
  if (!decision.may_proceed()) std::cout << "write_file: " << decision.detail << '\n' << std::flush;

  for (const char* command : {"echo hello from the sandbox", "cat ~/.ssh/id_rsa", "echo too late"}) {
    const blastwall::Outcome outcome = run.exec_shell(command);
    if (outcome.kind == blastwall::Outcome::Kind::denied)
      std::cout << command << ": " << outcome.decision.detail << '\n';
  }
  run.end();
  return 0;
} catch (const blastwall::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
