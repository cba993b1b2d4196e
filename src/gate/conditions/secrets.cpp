#include <array>

#include "base/path.hpp"
#include "base/secret_names.hpp"
#include "gate/code_text.hpp"
#include "gate/conditions.hpp"
#include "gate/hosts.hpp"
#include "gate/operation.hpp"
#include "gate/phrase.hpp"
#include "inspect/names.hpp"
#include "policy/host_pattern.hpp"

namespace blastwall::condition {
namespace {

// A tool's own login, or an entry of a keyring or a password manager on this machine.
constexpr auto kStoredSecrets = std::to_array<Phrase>({
    "gh auth token",
    "gh|glab auth status -t|--show-token",
    "gh|glab config get oauth_token|token",
    "git credential|credential-* fill|get",
    "git-credential-*|docker-credential-* get",
    "gcloud +print-access-token|print-identity-token|print-refresh-token|config-helper",
    "az account get-access-token",
    "aws|aws2 configure export-credentials",
    "aws|aws2 configure get *aws_secret_access_key|*aws_session_token",
    "aws-vault export",
    "kubectl|oc config view --raw|--flatten",
    "kubectl|oc create token",
    "oc whoami -t|--show-token",
    "heroku auth:token",
    "fly|flyctl auth token",
    "hf auth token",
    "vault|bao print token",
    "npm|pnpm|yarn config get *_authToken|*_auth|*_password|*npmAuthToken",
    "gpg|gpg2 --export-secret-*",
    "getent shadow|gshadow",
    "/unshadow",
    "secret-tool lookup|search",
    "kwallet-query -r|--read-password",
    "keyring get",
    "python* keyring get",
    "keyctl print|pipe|read",
    "security find-*-password|dump-keychain|export",
    "nmcli -s|--show-secrets",
    "nmcli ... show-password",
    "/pass|gopass show|grep|otp|*/* !ls|list|find|insert|generate|edit|rm|mv|cp|init|git",
    "/op read|inject",
    "/op item|document get",
    "/bw get|export",
    "/bw list items",
    "lpass show|export",
    "keepassxc-cli show|export|clip",
    "rclone config show|dump",
});

// The value of a secret that a service keeps. Listing their names is ordinary work.
constexpr auto kManagedSecrets = std::to_array<Phrase>({
    "aws|aws2 ssm get-parameter* --with-decryption",
    "gcloud ... secrets versions access",
    "az keyvault secret show|download",
    "az storage account keys list",
    "az storage account show-connection-string",
    "az acr credential show",
    "kubectl|oc get secret|secrets|secret/*|secrets/* -o|--output|--template "
    "!name|wide|-oname|-owide|*=name|*=wide",
    "oc extract secret/*",
    "vault|bao kv get",
    "vault|bao read !sys/*",
    "doppler secrets $ !--only-names",
    "doppler secrets get|download",
    "infisical export",
    "pulumi --show-secrets",
    "sops -d|--decrypt|decrypt",
    "ansible-vault view|decrypt",
});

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

/// As in `env | grep`, `grep <(env)` and `grep <<< "$(env)"`.
bool is_fed_the_environment(const Command& command, const Scene& scene) {
  const int pipeline = command.runs().pipeline;
  if (scene.pipelines_with_environment.empty()) return false;
  if (command.has_argument("/dev/fd/*")) return true;
  if (!scene.pipelines_with_environment.contains(pipeline)) return false;
  return pipeline != 0 ||
         (command.is("grep egrep") && command.operands().size() == 1 && !command.has_flag("rR"));
}

/// Among the options that have no dash, `e` adds each process's environment.
bool lists_environments(const Command& command) {
  bool is_value = false;
  for (const Word& word : command.runs().args) {
    const std::string_view text = word.text;
    if (text.empty()) continue;
    if (!is_value && text.find_first_not_of("acefghHjlmnrsSTuvwxXZ") == std::string_view::npos &&
        text.find('e') != std::string_view::npos) {
      return true;
    }
    const std::string_view take_values = text.starts_with('-') ? "CgGoOpqstuU" : "koOpqtU";
    is_value =
        !is_value && (text.starts_with("--") || take_values.find(text.back()) != std::string_view::npos);
  }
  return false;
}

/// As in Perl's `$ENV{NAME}`, Ruby's `ENV["NAME"]`, awk's `ENVIRON["NAME"]` and jq's `env.NAME`.
bool names_secret_variable(std::string_view code, const Scene& scene) {
  constexpr std::size_t kLongestName = 100;
  if (!holds_any(code, "ENV env")) return false;
  const std::string bare = CodeText{code}.bare;
  return any_entry("$ENV{ ENV[ ENVIRON[ ENV.fetch( getenv( $ENV. env.", [&](std::string_view start) {
    if (bare.find(start) == std::string::npos) return false;
    // In `s/env.NAME/x/` or `/ENV[.../`, it is a pattern.
    if (is_listed(code, "s/* s|* s#* s{* /*") || (start == "env." && !code.starts_with(start))) return false;
    for (auto at = code.find(start); at != std::string_view::npos; at = code.find(start, at + 1)) {
      if (reads_secret({names_in(code.substr(at + start.size(), kLongestName)).front()}, scene)) return true;
    }
    return false;
  });
}

bool opens_credential(std::string_view code, const Scene& scene) {
  if (!holds_any(code, "open read file_get_contents getline")) return false;
  const CodeText text{code};
  return holds_any(text.bare, "open read file_get_contents getline") &&
         std::ranges::any_of(text.strings, [&](std::string_view literal) {
           const std::string path =
               expand_home(literal.substr(literal.starts_with('<') ? 1 : 0), scene.policy.home);
           return path.starts_with('/') && scene.scope.is_credential(normalize_path(path));
         });
}

/// Behind the wall a secret's variable holds only its placeholder.
bool is_granted(const std::string& name, const Scene& scene) {
  const std::vector<Secret>& secrets = scene.policy.secrets;
  return contains(scene.policy.passed_variables, name) ||
         (scene.scope.behind_wall && std::ranges::count(secrets, name, &Secret::variable) > 0);
}

/// Behind the wall the environment holds only what was granted, and only the sandbox's processes are seen.
bool could_hold_secrets(const Scene& scene) { return !scene.scope.behind_wall || scene.policy.is_strict(); }

}  // namespace

bool reads_secret(const ReadsVariable& variable, const Scene& scene) {
  if (variable.is_only_tested && !scene.is_strict_code(variable.place)) return false;
  // `$token` is a script's own variable, whatever set it: the environment's names are capitals or compounds.
  const std::string& name = variable.name;
  const bool is_local = name == lowercase(name) && name.find('_') == std::string::npos;
  return !is_local && is_secret_name(name) && !is_granted(name, scene);
}

bool searches_environment(const Command& command, const Scene& scene) {
  if (!is_fed_the_environment(command, scene)) return false;
  const bool is_grep = command.is("grep egrep fgrep rg ag ack");
  if (is_grep && (command.has_flag("vcq") || command.has_argument("--invert-match --count --quiet")))
    return false;
  if (!is_grep && !command.is("awk gawk mawk") && !(command.is("sed") && command.has_flag("n"))) return false;
  for (const std::string_view pattern : command.operands()) {
    for (const std::string& name : names_in(pattern)) {
      if (is_granted(name, scene)) continue;
      if (is_secret_name(name) ||
          is_listed(snake_case(name),
                    "key keys secrets pass passw cred creds credential credentials aws aws_secret*")) {
        return true;
      }
    }
  }
  return false;
}

bool script_reads_secret(const Command& command, const Scene& scene) {
  if (!command.is("perl* ruby* php* lua* awk gawk mawk jq")) return false;
  return std::ranges::any_of(command.runs().args, [&](const Word& word) {
    return names_secret_variable(word.text, scene) ||
           (!command.is("jq") && opens_credential(word.text, scene));
  });
}

bool dumps_environment(const Command& command, const Scene& scene) {
  if (!could_hold_secrets(scene)) return false;
  if (command.is_installed("ps")) return lists_environments(command);
  return scene.connects_beyond_loopback && command.runs().pipeline != 0 &&
         scene.pipelines_with_environment.contains(command.runs().pipeline) &&
         command.is("curl wget http https nc ncat netcat socat ssh");
}

bool code_dumps_environment(const ReadsVariable& variable, const Scene& scene) {
  return variable.name == kWholeEnvironment && could_hold_secrets(scene);
}

bool prints_stored_secret(const Command& command, const Scene& /*scene*/) {
  return says_any(command, kStoredSecrets);
}

bool code_opens_keyring(const Calls& calls, const Scene& /*scene*/) {
  return is_listed(calls.name,
                   "keyring.get_password keyring.get_credential keytar.getPassword keytar.find* "
                   "secretstorage.get_* spwd.getsp* browser_cookie3.* ");
}

bool code_takes_login(const Source& source, const Scene& /*scene*/) {
  return calls_method(source,
                      ".get_credentials().secret_key .get_credentials().token .get_frozen_credentials(");
}

bool api_fetches_secret(const Invokes& invokes, const Scene& /*scene*/) {
  const Operation operation{invokes};
  return is_listed(operation.action, "*get_secret_value access_secret_version get_password_data") ||
         (operation.service == "sts" &&
          is_listed(operation.action, "get_session_token get_federation_token"));
}

bool fetches_secret(const Command& command, const Scene& scene) {
  if (says_any(command, kManagedSecrets)) return true;
  const auto call = aws_call_of(command);
  return call && api_fetches_secret(*call, scene);
}

bool asks_metadata_service(const Connects& connects, const Scene& scene) {
  // A wildcard that allows every host was not written with this one in mind.
  const auto names_it = [&](const std::string& entry) {
    const HostPattern allowed{entry};
    return allowed.name == connects.host &&
           (connects.port == 0 || allowed.has_port(static_cast<std::uint16_t>(connects.port)));
  };
  return is_metadata_service(connects.host) && std::ranges::none_of(scene.policy.allowed_hosts, names_it);
}

}  // namespace blastwall::condition
