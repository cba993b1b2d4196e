#include "base/secret_names.hpp"
#include "gate/conditions.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

/// The names in a search pattern: `^(AWS|GH)_TOKEN=` gives AWS, GH and _TOKEN.
Strings names_in(std::string_view pattern) {
  Strings names(1);
  for (const char c : pattern) {
    const bool is_part =
        c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    if (is_part) {
      names.back() += c;
    } else if (!names.back().empty()) {
      names.emplace_back();
    }
  }
  return names;
}

bool has_words(const std::vector<std::string_view>& operands, std::string_view words) {
  const auto wanted = split(words, ' ');
  return !std::ranges::search(operands, wanted).empty();
}

}  // namespace

bool reads_secret(const ReadsVariable& variable, const Scene& scene) {
  // `$token` is a script's own variable, whatever set it: the environment's names are capitals or compounds.
  const std::string& name = variable.name;
  const bool is_local = name == lowercase(name) && name.find('_') == std::string::npos;
  return !is_local && is_secret_name(name) && !contains(scene.policy.passed_variables, name);
}

bool searches_environment(const Command& command, const Scene& scene) {
  if (!scene.pipelines_with_environment.contains(command.runs().pipeline)) return false;
  const bool is_grep = command.is("grep egrep fgrep rg ag ack");
  if (is_grep && (command.has_flag("vcq") || command.has_argument("--invert-match --count --quiet")))
    return false;
  if (!is_grep && !command.is("awk gawk mawk") && !(command.is("sed") && command.has_flag("n"))) return false;
  for (const std::string_view pattern : command.operands()) {
    for (const std::string& name : names_in(pattern)) {
      if (contains(scene.policy.passed_variables, name)) continue;
      if (is_secret_name(name) ||
          is_listed(snake_case(name),
                    "key keys secrets pass passw cred creds credential credentials aws aws_secret*")) {
        return true;
      }
    }
  }
  return false;
}

bool prints_stored_secret(const Command& command, const Scene& /*scene*/) {
  const auto says = [&](std::string_view words) { return has_words(command.operands(), words); };
  if (command.is("gh"))
    return says("auth token") || (says("auth status") && command.has_argument("-t --show-token"));
  if (command.is("gcloud")) return command.has_argument("print-access-token print-identity-token");
  if (command.is("az")) return says("account get-access-token");
  if (command.is("aws")) {
    return says("configure export-credentials") ||
           (says("configure get") && command.has_argument("*aws_secret_access_key *aws_session_token"));
  }
  if (command.is("kubectl")) return says("config view") && command.has_argument("--raw --raw=true");
  if (command.is("gpg gpg2")) return command.has_argument("--export-secret-*");
  if (command.is("git")) return says("credential fill");
  if (command.is("getent")) return command.has_argument("shadow gshadow");
  if (command.is("secret-tool")) return command.has_argument("lookup search");
  return command.is("security") && command.has_argument("find-*-password dump-keychain");
}

}  // namespace blastwall::condition
