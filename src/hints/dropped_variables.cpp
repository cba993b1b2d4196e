#include "hints/dropped_variables.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cctype>
#include <set>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/path.hpp"
#include "base/secret_names.hpp"
#include "hints/commands.hpp"
#include "policy/project_secrets.hpp"
#include "wall/plan/environment.hpp"

namespace blastwall::hints {
namespace {

constexpr std::size_t kLargestScript = std::size_t{256} << 10;
constexpr std::size_t kMostScripts = 8;
/// A shell, make or the wall sets these anew, or they mean nothing behind the wall.
constexpr std::string_view kNotWorthPassing =
    "_ SHLVL OLDPWD HOSTNAME BASH* MAKE* MFLAGS TMP TEMP TMPDIR XDG_* BLASTWALL_* ATOM_* *_proxy *_PROXY "
    "SSL_CERT_* "
    "*_CA_BUNDLE *_CA_CERTS DBUS_* DISPLAY WAYLAND_DISPLAY";

bool is_in_name(char letter) {
  return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

/// Holds for $NAME, ${NAME}, $(NAME), os.environ["NAME"], process.env.NAME and the like, unless the script
/// gives it a value itself.
bool script_reads(std::string_view script, std::string_view name) {
  constexpr std::size_t kLongestAccessor = 12;
  bool is_read = false;
  for (std::size_t at = script.find(name); at != kNowhere; at = script.find(name, at + 1)) {
    const std::string_view before = script.substr(0, at);
    const std::string_view after = script.substr(at + name.size());
    if ((!before.empty() && is_in_name(before.back())) || (!after.empty() && is_in_name(after[0]))) continue;
    const std::string_view near = before.substr(at - std::min(at, kLongestAccessor));
    is_read |= before.ends_with('$') || before.ends_with("${") || before.ends_with("$(") ||
               (lowercase(near).find("env") != kNowhere && contains(std::string_view{"\"'.{"}, near.back()));
    const std::string_view line = after.substr(0, after.find('\n'));
    if (!is_read && line.find(name) == kNowhere &&
        (line.starts_with('=') || line.starts_with(" =") || line.starts_with(" :=")))
      return false;
  }
  return is_read;
}

/// Only what the sandbox can read itself.
Strings texts_of_scripts(const Policy& policy, const Strings& scripts) {
  Strings texts;
  for (const std::string& script : std::span{scripts}.first(std::min(scripts.size(), kMostScripts))) {
    if (!script.starts_with('/') || contains(script, kUnknownPart)) continue;
    const std::string path = resolve_path(script);
    if (!is_within_any(path, policy.write_roots) || !is_within(path, policy.workspace) ||
        is_hidden(hidden_patterns(policy), path) ||
        secret_name_of(file_name(path)) == SecretName::assignments)
      continue;
    const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
    if (auto text = read_all(file, path, kLargestScript); text && !contains(*text, '\0'))
      texts.push_back(std::move(*text));
  }
  return texts;
}

/// It errs towards yes, because the other advice is to hand the value over.
bool may_be_token(std::string_view name, std::string_view value) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"*_KEY", "*_AUTH", "*_BEARER", "*_COOKIE", "*SECRET*"});
  return is_secret_name(name) || is_known_token(value) || matches_any(kNames, uppercase(name));
}

bool holds_password(std::string_view value) {
  const std::size_t scheme = value.find("://");
  if (scheme == kNowhere) return false;
  value.remove_prefix(scheme + 3);
  return contains(value.substr(0, value.find('/')), '@');
}

/// The host that the call connects to, if there is just one.
std::string host_for_secret(const Inspection& inspection) {
  std::set<std::string> hosts;
  for (const Effect& effect : inspection.effects) {
    if (const auto* connects = std::get_if<Connects>(&effect)) hosts.insert(connects->host);
  }
  return hosts.size() == 1 && parse_host(*hosts.begin()) ? *hosts.begin() : "HOST";
}

std::string note_on_variable(const std::string& run_id, const std::string& name, std::string_view value,
                             const Inspection& inspection) {
  const std::string fact = concat("the variable ", name, " is set on the host, but the sandbox drops it. ");
  if (name == "SSH_AUTH_SOCK")
    return concat(fact, "A person can allow it with ", how_to_allow(run_id, "--ssh-agent"), ".");
  if (may_be_token(name, value)) {
    return concat(fact, "A person can let one host get it, unseen by the sandbox, with ",
                  how_to_allow(run_id, "--secret", concat(name, "=", host_for_secret(inspection))), ".");
  }
  if (holds_password(value) && value.starts_with("http"))
    return fact + "It holds a login; ask the user to do this step.";
  return concat(fact, holds_password(value) ? "It holds a login, which programs would see. " : "",
                "A person can allow it with ", how_to_allow(run_id, "--env", name), ".");
}

}  // namespace

bool is_interpreter(std::string_view program) {
  return program.starts_with("python") || is_one_of(program, {"sh", "bash", "dash", "zsh", "source", ".",
                                                              "node", "deno", "tsx", "ruby", "perl", "php"});
}

std::string_view file_of_tasks(std::string_view program) {
  if (program == "make") return "Makefile";
  return is_one_of(program, {"npm", "pnpm", "yarn"}) ? "package.json" : "";
}

Strings notes_on_variables(const Policy& policy, const std::string& run_id, const Inspection& inspection,
                           const Strings& scripts) {
  std::set<std::string_view> read;
  for (const Effect& effect : inspection.effects) {
    if (const auto* reads = std::get_if<ReadsVariable>(&effect)) read.insert(reads->name);
  }
  const Strings texts = texts_of_scripts(policy, scripts);
  if (read.empty() && texts.empty()) return {};
  const Strings inside = sandbox_environment(policy, {}, policy.workspace);
  const std::vector<std::string_view> not_worth_passing = split(kNotWorthPassing, ' ');
  Strings notes;
  for (const OwnVariable& own : own_variables()) {
    const std::string name{own.name};
    if (name.empty() || own.value.empty() || !std::ranges::all_of(name, is_in_name)) continue;
    const auto sets_it = [&](const std::string& other) {
      return other.starts_with(own.entry.substr(0, name.size() + 1));
    };
    const auto reads_it = [&](const std::string& text) { return script_reads(text, name); };
    if (!matches_any(not_worth_passing, name) && std::ranges::none_of(inside, sets_it) &&
        std::ranges::count(policy.secrets, name, &Secret::variable) == 0 &&
        (read.contains(name) || std::ranges::any_of(texts, reads_it)))
      notes.push_back(note_on_variable(run_id, name, own.value, inspection));
  }
  return notes;
}

}  // namespace blastwall::hints
