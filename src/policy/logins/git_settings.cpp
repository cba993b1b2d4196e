#include "policy/logins/git_settings.hpp"

#include <ranges>

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/gateway.hpp"
#include "policy/logins/tools.hpp"

namespace blastwall {
namespace {

constexpr const char* kSignerFile = ".config/git/blastwall-sign";
constexpr const char* kAllowedSignersFile = ".config/git/allowed-signers";
constexpr const char* kSignerText =
#include "sign.inc"
    ;

/// Matched against section.name. The system's file in a sandbox has the user's name and what shapes commits.
constexpr std::string_view kHarmlessForRemotes =
    "url.insteadof url.pushinsteadof push.autosetupremote push.followtags fetch.prune fetch.prunetags "
    "remote.pushdefault submodule.recurse protocol.version http.postbuffer http.lowspeed* "
    "commit.gpgsign tag.gpgsign tag.forcesignannotated gpg.format";

std::string repository_of(const Policy& policy) {
  return policy.git_dirs.empty() ? policy.workspace + "/.git" : policy.git_dirs[0];
}

/// A header such as "Authorization: Bearer TOKEN", for one URL.
logins::Safe safe_header(logins::Sanitiser& sanitiser, const GitSetting& setting) {
  const std::size_t colon = setting.value.find(':');
  const std::string name = setting.value.substr(0, colon);
  const std::string_view value =
      colon == kNowhere ? "" : trim(std::string_view{setting.value}.substr(colon + 1));
  const logins::Safe safe =
      sanitiser.secret(concat(setting.key(), name), logins::host_in(setting.subsection), value);
  if (!safe) return std::nullopt;
  sanitiser.copy.logins.back().field = lowercase(name);
  return concat(name, ": ", *safe);
}

/// The helper in a sandbox gives placeholders. `url` is empty if the user's is for all hosts.
std::string helper_config(logins::Sanitiser& sanitiser, std::string_view url) {
  std::string_view host = url.substr(url.find("://") == kNowhere ? 0 : url.find("://") + 3);
  host = host.substr(0, host.find('/'));
  host.remove_prefix(host.find('@') + 1);
  const std::string_view name = host.substr(0, host.find(':'));
  sanitiser.copy.git_helper_hosts.push_back(name.empty() ? "*" : lowercase(name));
  const std::string helper = concat("!f() { test $1 != get || printf 'username=", kGitUserPlaceholder,
                                    "\\npassword=", kGitPasswordPlaceholder, "\\n'; }; f");
  if (host.empty()) return format_git_setting({"credential", "", "helper", helper});
  return format_git_setting(
      {"credential", concat(url.starts_with("http:") ? "http://" : "https://", host), "helper", helper});
}

std::string signing_config(logins::Sanitiser& sanitiser, const std::vector<GitSetting>& settings,
                           const std::string& inner_home) {
  const Policy& policy = sanitiser.policy;
  sanitiser.copy.files[kSignerFile] =
      replace_all(replace_all(kSignerText, "PROXY_PORT", std::to_string(proxy_ports_of(policy)[0].port)),
                  "SIGNING_URL", kSigningUrl);
  std::string config;
  for (const char* format : {"", "ssh", "x509"})
    config += format_git_setting({"gpg", format, "program", join_path(inner_home, kSignerFile)});
  // Git wants a key to be named. The one that signs is chosen outside.
  config += format_git_setting({"user", "", "signingkey", "outside-the-sandbox"});
  const std::string signers =
      sanitiser.read(expand_home(last_git_value(settings, "gpg.ssh.allowedsignersfile"), policy.home));
  if (signers.empty() || signers.find("PRIVATE KEY") != kNowhere) return config;
  sanitiser.copy.files[kAllowedSignersFile] = signers;
  return config +
         format_git_setting({"gpg", "ssh", "allowedsignersfile", join_path(inner_home, kAllowedSignersFile)});
}

}  // namespace

std::vector<GitSetting> trusted_git_settings(const Policy& policy) {
  Strings passed_over = policy.write_roots;
  passed_over.insert(passed_over.end(), policy.hidden.begin(), policy.hidden.end());
  return load_users_git_config(policy.home, repository_of(policy), passed_over);
}

std::vector<GitSetting> signing_settings(const Policy& policy) {
  std::vector<GitSetting> settings = trusted_git_settings(policy);
  if (policy.git_dirs.empty()) return settings;
  for (GitSetting& own :
       parse_git_config(read_file(policy.git_dirs.back() + "/config", kMaxGitConfigBytes).value_or(""))) {
    if (logins::is_among("user.signingkey gpg.format *.gpgsign", own.key()))
      settings.push_back(std::move(own));
  }
  return settings;
}

std::string last_git_value(const std::vector<GitSetting>& settings, std::string_view key) {
  for (const GitSetting& setting : std::views::reverse(settings)) {
    if (setting.key() == key) return setting.value;
  }
  return "";
}

bool wants_signing(const std::vector<GitSetting>& settings) {
  return is_git_true(last_git_value(settings, "commit.gpgsign")) ||
         is_git_true(last_git_value(settings, "tag.gpgsign"));
}

bool has_signer(const Policy& policy, const std::vector<GitSetting>& settings) {
  return policy.switches.sign || std::ranges::any_of(settings, [](const GitSetting& setting) {
           return logins::is_among("user.signingkey gpg.* *.gpgsign", setting.key());
         });
}

void logins::copy_git(Sanitiser& sanitiser, const std::string& inner_home) {
  const std::vector<GitSetting> settings = signing_settings(sanitiser.policy);
  std::string config;
  for (const GitSetting& setting : settings) {
    const std::string key = concat(setting.section, ".", setting.name);
    if (key == "credential.helper" && !setting.value.empty())
      config += helper_config(sanitiser, setting.subsection);
    if (key == "http.sslcainfo") sanitiser.add_authority(setting.value);
    if (key != "http.extraheader" && !is_among(kHarmlessForRemotes, key)) continue;
    const Safe url =
        sanitiser.harmless(concat("git url ", std::to_string(config.size())), setting.subsection);
    const Safe value = key == "http.extraheader"
                           ? safe_header(sanitiser, setting)
                           : sanitiser.harmless(concat("git ", std::to_string(config.size())), setting.value);
    if (url && value && !url->starts_with("ext::"))
      config += format_git_setting({setting.section, *url, setting.name, *value});
  }
  if (has_signer(sanitiser.policy, settings)) config += signing_config(sanitiser, settings, inner_home);
  if (!config.empty()) sanitiser.copy.files[".gitconfig"] = config;
}

}  // namespace blastwall
