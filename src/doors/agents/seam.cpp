#include "doors/agents/seam.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "doors/agents/shell_words.hpp"
#include "doors/agents/walled_command.hpp"
#include "inspect/names.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {

Wiring wiring_of(const Agent& agent, const WiringRequest& request) {
  Wiring wiring;
  if (const auto handler = agent.settings.handler; handler != nullptr) {
    Strings words{request.program, "hook", std::string{agent.name}};
    words.insert(words.end(), request.options.begin(), request.options.end());
    const auto afterwards = handler(line_of({request.program, "hook-end", std::string{agent.name}}), false);
    Strings at_start = words;
    at_start[1] = "hook-start";
    if (!agent.start_event.empty())
      wiring.handlers.emplace_back(agent.start_event, handler(line_of(at_start), false));
    wiring.handlers.emplace_back(agent.tool_event, handler(line_of(words), true));
    wiring.handlers.emplace_back(agent.after_tool_event, afterwards);
    wiring.handlers.emplace_back(agent.end_event, afterwards);
  }
  if (agent.seam != nullptr) agent.seam->wire(request, wiring);
  return wiring;
}

nlohmann::ordered_json entry_for(const Agent& agent, std::string_view event,
                                 const nlohmann::ordered_json& handler) {
  if (!agent.settings.groups_handlers) return handler;
  nlohmann::ordered_json group;
  if (event == agent.after_tool_event && !agent.settings.after_matcher.empty())
    group["matcher"] = agent.settings.after_matcher;
  group["hooks"].push_back(handler);
  return group;
}

nlohmann::ordered_json settings_of(const Agent& agent, const Wiring& wiring) {
  auto top = nlohmann::ordered_json::object();
  if (agent.settings.needs_version) top["version"] = 1;
  for (const auto& [event, handler] : wiring.handlers)
    top["hooks"][event].push_back(entry_for(agent, event, handler));
  for (const auto& [place, value] : wiring.settings) {
    nlohmann::ordered_json* at = &top;
    for (const std::string& key : place) at = &(*at)[key];
    *at = nlohmann::ordered_json(value);
  }
  return top;
}

Result<> write_wired_file(const Wiring::File& file) {
  BW_CHECK(make_folders(std::string{parent_path(file.path)}));
  return replace_file(file.path, file.text, file.is_program ? 0755 : 0644);
}

bool is_wired_file(const std::string& path) {
  std::array<char, 128> start;
  const auto status = link_status(resolve_path(path));
  return status && S_ISREG(status->st_mode) && read_at(Fd{}, path.c_str(), start).find(kOurMark) != kNowhere;
}

Wiring::File seam_script(std::string_view agent, std::string_view name, const WiringRequest& request,
                         std::string_view before) {
  Strings words{request.program, "seam", std::string{agent}};
  words.insert(words.end(), request.options.begin(), request.options.end());
  return {concat(request.folder, "/blastwall/", name),
          concat("#!/bin/sh\n# ", kOurMark, ", format 1.\n", before, "exec ", line_of(words), " -- \"$@\"\n"),
          true};
}

Strings hook_words_in(std::string_view line) {
  if (line.starts_with(kWithinTime)) line.remove_prefix(kWithinTime.size());
  Strings words = words_of(line);
  words.erase(std::ranges::find(words, "||"), words.end());
  const bool is_ours = words.size() >= 3 && is_one_of(words[1], {"hook", "hook-start", "hook-end"}) &&
                       (file_name(words[0]).starts_with("blastwall") || words[0] == own_program());
  return is_ours ? words : Strings{};
}

Handover hook_or_foreign(const std::string& line, Strings shell) {
  const Strings words = hook_words_in(line);
  if (!words.empty() && words[0] == own_program() && line_of(words) == line)
    return {Handover::Kind::own, {words.begin() + 1, words.end()}};
  shell.push_back(line);
  return {Handover::Kind::foreign, std::move(shell)};
}

std::string agents_process() {
  constexpr int kStartField = 22;
  constexpr int kMostBetween = 3;
  std::string named = variable(kProcessVariable);
  if (!named.empty() && named.find_first_not_of("0123456789-") == kNowhere) return named;
  std::array<char, 1024> buffer;
  std::string id = std::to_string(getppid());
  for (int between = 0;; ++between) {
    const std::string_view status = read_at(Fd{}, concat("/proc/", id, "/stat").c_str(), buffer);
    if (between == kMostBetween ||
        !is_listed(status.substr(0, status.find(')')), "*(sh *(bash *(dash *(zsh *(fish"))
      return concat(id, "-", std::to_string(stat_field(status, kStartField)));
    id = std::to_string(stat_field(status, kParentField));
  }
}

}  // namespace blastwall::agents
