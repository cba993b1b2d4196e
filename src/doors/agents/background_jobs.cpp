#include "doors/agents/background_jobs.hpp"

#include "inspect/shell/syntax/tree.hpp"

namespace blastwall::agents {
namespace {

bool has_background_job(const shell::List& list);

bool has_background_job(const shell::Command& command) {
  const auto starts_one = [](const shell::List& body) { return has_background_job(body); };
  // As in `sh -c 'serve &'`.
  const auto ends_as_one = [](const shell::Parts& word) {
    return !word.empty() && trim(word.back().text).ends_with(" &");
  };
  return std::ranges::any_of(command.bodies, starts_one) || std::ranges::any_of(command.words, ends_as_one);
}

bool has_background_job(const shell::List& list) {
  return std::ranges::any_of(list, [](const shell::Pipeline& pipeline) {
    return pipeline.in_background ||
           std::ranges::any_of(pipeline.commands,
                               [](const shell::Command& command) { return has_background_job(command); });
  });
}

}  // namespace

bool may_start_background_job(const std::string& command) {
  if (command.find('&') == std::string::npos) return false;
  shell::List commands;
  shell::Arena arena;
  Budget budget;
  try {
    shell::parse(command, commands, arena, budget);
  } catch (const std::exception&) {
    return true;  // Shadow mode runs what can't be read.
  }
  return has_background_job(commands);
}

}  // namespace blastwall::agents
