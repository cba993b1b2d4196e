#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/logins/installations.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kHarmlessForGradle =
    "org.gradle.daemon org.gradle.daemon.idletimeout org.gradle.parallel org.gradle.caching "
    "org.gradle.configuration-cache org.gradle.configureondemand org.gradle.workers.max org.gradle.console "
    "org.gradle.warning.mode org.gradle.logging.level org.gradle.vfs.watch org.gradle.priority "
    "org.gradle.java.home org.gradle.java.installations.* kotlin.incremental kotlin.code.style "
    "android.useAndroidX android.enableJetifier";
constexpr std::string_view kPropertyVariable = "ORG_GRADLE_PROJECT_";

/// A name -> the host that gets the secret in that property or variable.
using GradleSecrets = std::map<std::string, std::string>;

/// Copies an init script, if each of its strings has a use that is known. Any other could be a secret.
class InitScript {
 public:
  InitScript(Sanitiser& sanitiser, std::string name) : sanitiser_{sanitiser}, name_{std::move(name)} {}

  Safe copy(std::string_view text, GradleSecrets& secrets) {
    while (!text.empty()) {
      std::size_t size = 1;
      if (text.starts_with("//")) {
        size = text.find('\n');
      } else if (text.starts_with("/*")) {
        size = std::min(text.find("*/"), text.size()) + 2;
      } else if (text[0] == '"' || text[0] == '\'') {
        size = text.find(text[0], 1) + 1;
        const Safe safe = size == 0 ? Safe{} : safe_string(text.substr(1, size - 2), secrets);
        if (!safe) return std::nullopt;
        copy_ += concat(text.substr(0, 1), *safe, text.substr(0, 1));
      } else if (text[0] == '/') {
        return std::nullopt;  // Groovy has strings between slashes.
      } else {
        copy_ += text[0];
      }
      text.remove_prefix(std::min(size, text.size()));
    }
    return copy_;
  }

 private:
  Safe safe_string(std::string_view text, GradleSecrets& secrets) {
    const std::string setting = concat(name_, " ", std::to_string(++count_));
    const std::string before = lowercase(copy_.substr(copy_.find_last_of("\n{;") + 1));
    const std::string use = before.substr(0, before.find_last_not_of(" \t=(") + 1);
    if (text.find("://") != kNowhere) {
      host_ = host_in(text);
      sanitiser_.add_registries("gradle", text);
      return sanitiser_.harmless(setting, text);
    }
    if (is_among("*getenv *property *environmentvariable", use)) {
      if (is_among("*username* *password*", before)) secrets[std::string{text}] = host_;
      return sanitiser_.harmless(setting, text);
    }
    if (use.ends_with("username")) return sanitiser_.user_name(setting, host_, text, "a password");
    if (use.ends_with("password") && !contains(text, '$')) return sanitiser_.secret(setting, host_, text);
    const bool is_plain = text.empty() || is_among("name *.name *include* *exclude*", trim(use));
    return is_plain ? sanitiser_.harmless(setting, text) : std::nullopt;
  }

  Sanitiser& sanitiser_;
  std::string name_;
  std::string copy_;
  std::string host_;  ///< Of the latest URL.
  int count_ = 0;
};

/// An installation's files are copied only if the sandbox sees them blank.
GradleSecrets copy_init_scripts(Sanitiser& sanitiser, const std::string& folder, const Strings& installed) {
  Pairs scripts{{"init.gradle", folder + "/init.gradle"}, {"init.gradle.kts", folder + "/init.gradle.kts"}};
  const auto add_all = [&](const std::string& from, bool is_installed) {
    for (const FolderEntry& entry : list_folder(from)) {
      const std::string path = join_path(from, entry.name);
      if (is_among("*.gradle *.gradle.kts", entry.name) &&
          (!is_installed || may_hold_login(sanitiser.policy, path)))
        scripts.emplace_back(concat(is_installed ? "init.d/installed-" : "init.d/", entry.name), path);
    }
  };
  add_all(folder + "/init.d", false);
  for (const std::string& from : installed) add_all(from, true);
  GradleSecrets secrets;
  for (const auto& [name, path] : scripts) {
    const Safe text = InitScript{sanitiser, name}.copy(sanitiser.read(path), secrets);
    if (text && !text->empty()) sanitiser.copy.files[".gradle/" + name] = *text;
  }
  return secrets;
}

/// nexusUser and nexusPassword go to the host of nexusUrl. GitHub's manual gives the names with gpr.
std::string host_of_property(const std::string& name, const Pairs& properties) {
  if (is_one_of(name, {"gpr.user", "gpr.key", "gpr.token"})) return "maven.pkg.github.com:443";
  const std::string lower = lowercase(name);
  for (const std::string_view end : {"username", "user", "password", "token", "apikey"}) {
    if (!lower.ends_with(end) || lower == end) continue;
    for (const auto& [other, value] : properties) {
      if (lowercase(other).starts_with(lower.substr(0, lower.size() - end.size())) &&
          lowercase(other).ends_with("url"))
        return host_in(value);
    }
  }
  return "";
}

Safe safe_property(Sanitiser& sanitiser, const std::string& setting, const std::string& name,
                   const std::string& value, const std::string& host) {
  if (is_among("*user *username", lowercase(name)))
    return sanitiser.user_name(setting, host, value, "a password");
  if (!host.empty()) return sanitiser.secret(setting, host, value);
  if (name == "org.gradle.jvmargs") {
    Strings options = read_words(value);
    std::erase_if(options,
                  [](const std::string& option) { return !is_among("-X* -Dfile.encoding=*", option); });
    return join(options, " ");
  }
  const bool is_registry =
      is_among("*repo*url *maven*url *nexus*url *artifactory*url *mirror*url", lowercase(name));
  if (is_registry) sanitiser.add_registries("gradle", value);
  return is_registry || is_among(kHarmlessForGradle, name) ? sanitiser.harmless(setting, value)
                                                           : std::nullopt;
}

}  // namespace

void copy_gradle(Sanitiser& sanitiser) {
  const std::string folder = sanitiser.place("GRADLE_USER_HOME", ".gradle");
  const Pairs variables = sanitiser.variables(concat(kPropertyVariable, "*"));
  const Strings installed = in_installation_of(sanitiser.policy, "gradle", "init.d");
  if (variables.empty() && installed.empty() && !exists(folder)) return;
  const GradleSecrets secrets = copy_init_scripts(sanitiser, folder, installed);
  Pairs properties = read_properties(sanitiser.read(folder + "/gradle.properties"));
  const std::size_t in_file = properties.size();
  for (const auto& [name, value] : variables)
    properties.emplace_back(name.substr(kPropertyVariable.size()), value);
  for (std::size_t index = 0; index < properties.size(); ++index) {
    const auto& [name, value] = properties[index];
    const std::string host = secrets.contains(name) ? secrets.at(name) : host_of_property(name, properties);
    if (host.empty() && is_among("*user *username", lowercase(name))) continue;
    const Safe safe = safe_property(sanitiser, concat(index < in_file ? "gradle " : kPropertyVariable, name),
                                    name, value, host);
    if (safe && index < in_file)
      sanitiser.copy.files[".gradle/gradle.properties"] +=
          concat(name, "=", replace_all(*safe, "\\", "\\\\"), "\n");
    if (safe && index >= in_file) sanitiser.copy.variables[concat(kPropertyVariable, name)] = *safe;
  }
  for (const auto& [name, host] : secrets) {
    const Login::Kind kind =
        is_among("*user *username", lowercase(name)) ? Login::Kind::user_name : Login::Kind::secret;
    if (const Safe safe = sanitiser.secret(name, host, variable(name), kind))
      sanitiser.copy.variables[name] = *safe;
  }
}

}  // namespace blastwall::logins
