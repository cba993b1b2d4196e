#include "policy/notify_command.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/host_git.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

std::string interpreter_line(const std::string& program) {
  std::array<char, 256> start{};
  const auto file = open_file(program, O_RDONLY | O_NONBLOCK);
  if (!file || read(file->get(), start.data(), start.size() - 1) < 0) return {};
  const std::string text = start.data();
  return text.starts_with("#!") ? text.substr(2, text.find('\n') - 2) : "";
}

/// The word itself, and what could be a path in it if it is an option or a script.
Strings paths_in_word(const std::string& word, const std::string& home) {
  std::string spaced = word;
  std::ranges::replace_if(
      spaced, [](char letter) { return contains(std::string_view{"\t\n\"'`;&|<>()=:,"}, letter); }, ' ');
  std::vector<std::string_view> parts = split(spaced, ' ');
  parts.emplace_back(word);
  Strings paths;
  for (const std::string_view part : parts) {
    const bool starts_at_home = part.starts_with("$HOME/") || part.starts_with("${HOME}/");
    paths.push_back(
        join_path("/", starts_at_home ? concat(home, part.substr(part.find('/'))) : expand_home(part, home)));
  }
  return paths;
}

}  // namespace

Strings located_notify_command(const Policy& policy, Strings words) {
  const auto from_file = [&](const std::string& word) {
    return join_path(parent_path(policy.policy_file), expand_home(word, policy.home));
  };
  for (std::string& word : std::span{words}.subspan(1)) {
    if (word.find_first_of("./") != kNowhere && exists(from_file(word))) word = from_file(word);
  }
  Strings candidates;
  if (contains(words[0], '/')) {
    candidates.push_back(from_file(words[0]));
  } else {
    for (const std::string& folder : trusted_folders(policy, variable("PATH")))
      candidates.push_back(join_path(folder, words[0]));
  }
  const auto found = std::ranges::find_if(candidates, [](const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !is_folder(path);
  });
  if (found == candidates.end()) return {};
  words[0] = *found;
  return words;
}

Result<> check_notify_command(const Policy& policy) {
  if (policy.notify.empty()) return {};
  // Interpreters load code from the home folder.
  if (is_open_to_sandbox(policy.home, policy.write_roots))
    return fail("the run can write to the home folder");
  Strings words = policy.notify;
  words.push_back(interpreter_line(words[0]));
  for (const std::string& word : words) {
    for (const std::string& path : paths_in_word(word, policy.home)) {
      if (is_open_to_sandbox(path, policy.write_roots)) return fail("the run can change " + path);
    }
  }
  return {};
}

}  // namespace blastwall
