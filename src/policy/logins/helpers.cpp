#include "policy/logins/helpers.hpp"

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/host_git.hpp"
#include "policy/logins/git_settings.hpp"
#include "policy/logins/sanitiser.hpp"
#include "policy/remotes.hpp"

namespace blastwall {
namespace {

constexpr std::chrono::seconds kPatienceWithHelper{15};
/// A person may have to touch a key, or type its PIN.
constexpr std::chrono::seconds kPatienceWithSigner{120};
constexpr std::size_t kLongestSignature = 65536;

using GitSettings = std::vector<GitSetting>;

GitSettings credential_settings(const Policy& policy) {
  GitSettings settings = trusted_git_settings(policy);
  std::erase_if(settings, [&](const GitSetting& setting) {
    return setting.section != "credential" ||
           (setting.name == "helper" &&
            leads_to_sandbox(policy, setting.value.starts_with('!') || setting.value.starts_with('/')
                                         ? setting.value
                                         : concat(setting.value, " git-credential-", setting.value)));
  });
  return settings;
}

std::optional<GitLogin> filled_login(const Policy& policy, const GitSettings& settings,
                                     const std::string& url) {
  Strings argv{"git"};
  for (const GitSetting& setting : settings)
    argv.insert(argv.end(), {"-c", concat(setting.key(), "=", setting.value)});
  argv.insert(argv.end(), {"-c", "credential.interactive=false", "credential", "fill"});
  const GitAnswer answer =
      ask_users_program(policy, argv, concat("url=", url, "\n\n"), kPatienceWithHelper,
                        {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
                         "GIT_ASKPASS=", "GCM_INTERACTIVE=never"});
  if (!answer.has_succeeded) return std::nullopt;
  GitLogin login;
  for (const std::string_view line : split(answer.output, '\n')) {
    if (line.starts_with("username=")) login.user = line.substr(line.find('=') + 1);
    if (line.starts_with("password=")) login.password = line.substr(line.find('=') + 1);
  }
  return login;
}

/// Whether the user's settings, or a remote that no sandbox has added, name the URL's host.
bool is_users_git_host(const Policy& policy, const std::string& url) {
  const std::string host = logins::host_in(url);
  return first_remotes(policy).contains(host) ||
         std::ranges::any_of(trusted_git_settings(policy), [&](const GitSetting& setting) {
           const bool has_scheme = setting.subsection.find("://") != kNowhere;
           return is_one_of(setting.section, {"credential", "url"}) &&
                  logins::host_in(has_scheme ? setting.subsection : "https://" + setting.subsection) == host;
         });
}

/// Removes the helpers that have a login even for a host that can't exist. False if there is none.
bool remove_helpers_for_all(const Policy& policy, GitSettings& settings, const std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::string nowhere = concat(url.substr(0, start), "blastwall.invalid",
                                     url.substr(std::min(url.find('/', start), url.size())));
  GitSettings alone{{"credential", "", "username", "git"}, {}};
  const auto answers_for_all = [&](const GitSetting& setting) {
    if (setting.key() != "credential.helper" || is_one_of(setting.value, {"", "store", "cache"}))
      return false;
    alone.back() = setting;
    return filled_login(policy, alone, nowhere).has_value();
  };
  return std::erase_if(settings, answers_for_all) > 0;
}

bool is_object_name(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == kNowhere;
}

/// The head of a commit or a tag has these fields, in this order.
bool is_commit_or_tag(std::string_view object) {
  const std::size_t end = object.find("\n\n");
  if (end == kNowhere || contains(object, '\0')) return false;
  std::string fields;
  for (const std::string_view line : split(object.substr(0, end), '\n')) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (is_one_of(name, {"tree", "parent", "object"}) && !is_object_name(trim(line.substr(name.size()))))
      return false;
    if (!is_one_of(name, {"", "parent", "encoding", "mergetag"})) fields += concat(name, " ");
  }
  return (object.starts_with("tree ") && fields.starts_with("tree author committer ")) ||
         (object.starts_with("object ") && fields == "object type tag tagger ");
}

/// Empty if it fails. The program gets files, as it does from git, because some take nothing else.
std::string ssh_signature(const Policy& policy, const std::string& program, std::string key,
                          std::string_view object) {
  const std::string folder = concat(policy.state_dir, "/signing-", new_uuid());
  const std::string payload = folder + "/object";
  bool is_ready = make_folders(folder) && replace_file(payload, object);
  if (!key.starts_with('/')) {
    is_ready = is_ready && replace_file(folder + "/key", key.substr(key.starts_with("key::") ? 5 : 0));
    key = folder + "/key";
  }
  const Strings argv{program, "-Y", "sign", "-n", "git", "-f", key, payload};
  const bool is_signed = is_ready && ask_users_program(policy, argv, "", kPatienceWithSigner).has_succeeded;
  std::string signature = is_signed ? read_file(payload + ".sig", kLongestSignature).value_or("") : "";
  static_cast<void>(remove_tree(folder));
  return signature;
}

}  // namespace

std::optional<GitLogin> ask_credential_helper(const Policy& policy, const std::string& url) {
  GitSettings settings = credential_settings(policy);
  std::optional<GitLogin> login = filled_login(policy, settings, url);
  if (!login || is_users_git_host(policy, url) || !remove_helpers_for_all(policy, settings, url))
    return login;
  return filled_login(policy, settings, url).value_or(GitLogin{.is_withheld = true});
}

bool has_logins_by_path(const Policy& policy, const std::string& host) {
  return std::ranges::any_of(trusted_git_settings(policy), [&](const GitSetting& setting) {
    if (setting.section != "credential") return false;
    if (setting.subsection.empty()) return setting.name == "usehttppath" && is_git_true(setting.value);
    return logins::host_in(setting.subsection) == host;
  });
}

std::string ask_gh(const Policy& policy, const std::string& host) {
  const GitAnswer answer = ask_users_program(policy, {"gh", "auth", "token", "--hostname", host}, "",
                                             kPatienceWithHelper, {"GH_PROMPT_DISABLED=1"});
  return answer.has_succeeded ? std::string{trim(answer.output)} : "";
}

Result<std::string> sign_git_object(const Policy& policy, std::string_view object) {
  if (!is_commit_or_tag(object)) return fail("only git's commits and tags are signed");
  const std::vector<GitSetting> settings = signing_settings(policy);
  std::string format = last_git_value(settings, "gpg.format");
  if (!is_one_of(format, {"ssh", "x509"})) format = "openpgp";
  std::string program = last_git_value(settings, concat("gpg.", format, ".program"));
  if (program.empty() && format == "openpgp") program = last_git_value(settings, "gpg.program");
  std::string key = last_git_value(settings, "user.signingkey");
  std::string signature;
  if (format == "ssh") {
    if (key.empty()) return fail("git's settings name no key to sign with; a person can set user.signingkey");
    if (!key.starts_with("key::") && !key.starts_with("ssh-"))
      key = join_path(policy.workspace, expand_home(key, policy.home));
    // A sandbox could put another of the agent's keys there.
    if (key.starts_with('/') && is_open_to_sandbox(key, policy.write_roots))
      return fail(
          "user.signingkey names a file that a sandbox can change; a person can move it out of the "
          "workspace");
    if (program.empty()) program = "ssh-keygen";
    signature = ssh_signature(policy, program, key, object);
  } else {
    if (key.empty()) key = last_git_value(settings, "user.email");
    if (program.empty()) program = format == "x509" ? "gpgsm" : "gpg";
    GitAnswer answer =
        ask_users_program(policy, {program, "--status-fd=2", "-bsau", key}, object, kPatienceWithSigner);
    if (answer.has_succeeded) signature = std::move(answer.output);
  }
  if (signature.starts_with("-----BEGIN ")) return signature;
  return fail(concat(file_name(program),
                     " couldn't sign with the user's key. A person can check that `git commit -S` works "
                     "outside, with the key unlocked in its agent"));
}

}  // namespace blastwall
