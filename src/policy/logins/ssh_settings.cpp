#include "policy/logins/ssh_settings.hpp"

#include "base/escaping.hpp"
#include "base/globbing.hpp"
#include "base/path.hpp"
#include "policy/logins/sanitiser.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kHarmlessForSsh =
    "host hostname user port hostkeyalias proxyjump addressfamily connecttimeout serveralive* compression "
    "stricthostkeychecking checkhostip hostkeyalgorithms pubkeyaccepted* kexalgorithms ciphers macs loglevel";

/// Each line is a keyword in lower case, and its arguments.
void read_ssh_config(const Policy& policy, const std::string& path, int& files_left,
                     std::vector<Strings>& lines) {
  if (--files_left < 0) return;
  const std::string text = logins::read_users_file(policy, path);
  Strings block{"host", "*"};
  for (const std::string_view raw : split(text, '\n')) {
    std::string line{trim(raw)};
    if (const std::size_t end = line.find_first_not_of(" \t", line.find_first_of(" \t="));
        end != kNowhere && line[end] == '=')
      line[end] = ' ';
    Strings words = logins::read_words(line);
    if (words.size() < 2) continue;
    words[0] = lowercase(words[0]);
    // A Match can start a program, so its block applies to no host.
    if (words[0] == "match") words = {"host", "!*"};
    if (words[0] == "host") block = words;
    lines.push_back(words);
    if (words[0] != "include") continue;
    for (const std::string& pattern : std::span{words}.subspan(1)) {
      for (const std::string& included :
           paths_matching(join_path(policy.home + "/.ssh", expand_home(pattern, policy.home))))
        read_ssh_config(policy, included, files_left, lines);
    }
    lines.push_back(block);
  }
}

std::vector<Strings> users_ssh_config(const Policy& policy) {
  std::vector<Strings> lines;
  int files_left = 64;
  for (const std::string& path : {policy.home + "/.ssh/config", std::string{"/etc/ssh/ssh_config"}}) {
    lines.push_back({"host", "*"});
    read_ssh_config(policy, path, files_left, lines);
  }
  return lines;
}

/// The lines with a public key, without the comments after the keys.
std::string public_keys_in(const Policy& policy, const std::string& path) {
  const std::string text = logins::read_users_file(policy, expand_home(path, policy.home));
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t key = line.find(" AAAA");
    if (key != kNowhere && !trim(line).starts_with('#'))
      kept += concat(line.substr(0, line.find_first_of(" \t\r", key + 1)), "\n");
  }
  return kept;
}

}  // namespace

std::string users_ssh_agent(const Policy& policy) {
  bool is_for_all = true;
  for (const Strings& line : users_ssh_config(policy)) {
    if (line[0] == "host") is_for_all = line == Strings{"host", "*"};
    std::string path = expand_home(line[1], policy.home);
    if (is_for_all && line[0] == "identityagent" && path.starts_with('/')) return path;
  }
  return variable("SSH_AUTH_SOCK");
}

Endpoint ssh_endpoint_of(const Policy& policy, const Endpoint& named) {
  const std::string name = named.host.text();
  std::map<std::string, std::string> first;  // The first value of each keyword holds.
  if (named.port != 22) first["port"] = std::to_string(named.port);
  bool applies = true;
  for (const Strings& line : users_ssh_config(policy)) {
    const auto has_match = [&](std::string_view start) {
      return std::ranges::any_of(std::span{line}.subspan(1), [&](const std::string& pattern) {
        return pattern.starts_with(start) && matches_wildcard(lowercase(pattern.substr(start.size())), name);
      });
    };
    if (line[0] == "host") applies = has_match("") && !has_match("!");
    if (applies) first.emplace(line[0], line[1]);
  }
  first.insert({{"hostname", name}, {"port", "22"}});
  return parse_authority(concat(replace_all(first["hostname"], "%h", name), ":", first["port"]))
      .value_or(named);
}

std::map<std::string, std::string> ssh_files(const Policy& policy, const std::string& folder) {
  std::map<std::string, std::string> files;
  std::string config = concat("GlobalKnownHostsFile ", folder, "/known_hosts\n");
  Strings host_lists{"~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"};
  for (const Strings& line : users_ssh_config(policy)) {
    if (logins::is_among(kHarmlessForSsh, line[0])) config += join(line, " ") + "\n";
    if (line[0].ends_with("knownhostsfile"))
      host_lists.insert(host_lists.end(), line.begin() + 1, line.end());
    if (line[0] != "identityfile") continue;
    // The public half makes ssh try this one of the agent's keys first.
    const std::string key = public_keys_in(policy, line[1].ends_with(".pub") ? line[1] : line[1] + ".pub");
    if (key.empty()) continue;
    const std::string name = concat("key-", std::to_string(files.size()), ".pub");
    files[name] = key;
    config += concat("identityfile ", folder, "/", name, "\n");
  }
  for (const std::string& path : host_lists) files["known_hosts"] += public_keys_in(policy, path);
  files["config"] = config;
  return files;
}

}  // namespace blastwall
