// The settings of npm and pnpm.
#include "base/base64.hpp"
#include "base/escaping.hpp"
#include "base/path.hpp"
#include "policy/logins/installations.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kHarmlessForNpm =
    "registry @*:registry always-auth //*:always-auth replace-registry-host omit-lockfile-registry-resolved "
    "strict-ssl save save-exact save-prefix package-lock lockfile-version legacy-peer-deps strict-peer-deps "
    "engine-strict ignore-scripts foreground-scripts audit audit-level fund update-notifier progress "
    "loglevel "
    "color unicode fetch-retries fetch-retry-* fetch-timeout maxsockets prefer-offline prefer-online offline "
    "prefer-dedupe install-strategy install-links before min-release-age init-author-* init-license "
    "init-version init.author.* disturl *-mirror *-binary-site *-binary-host "
    "auto-install-peers strict-peer-dependencies shamefully-hoist node-linker resolution-mode "
    "network-concurrency network-timeout minimum-release-age verify-store-integrity "
    "manage-package-manager-versions";

constexpr std::string_view kHarmlessForPnpm =
    "minimumReleaseAge trustPolicy saveExact savePrefix ignoreScripts engineStrict strictSsl preferOffline "
    "fetchRetries fetchRetry* fetchTimeout networkConcurrency updateNotifier verifyStoreIntegrity";

using NpmSettings = std::map<std::string, std::string>;

/// npm_config_save_exact is save-exact.
std::string npm_key_of(std::string_view variable_name) {
  const std::string_view key =
      variable_name.substr(variable_name.find('_') + std::string_view{"_config_"}.size());
  if (key.starts_with("//")) return std::string{key};
  return lowercase(
      concat(key.substr(0, 1), replace_all(key.substr(std::min<std::size_t>(1, key.size())), "_", "-")));
}

/// A login's key is //HOST/PATH/:NAME, with no scheme. That comes from a registry on the same host.
std::string host_of_npm_key(std::string_view key, const Strings& registries) {
  const std::string plain = host_in(concat("http:", key));
  const auto is_plain = [&](const std::string& url) {
    return url.starts_with("http:") && host_in(url) == plain;
  };
  return std::ranges::any_of(registries, is_plain) ? plain : host_in(concat("https:", key));
}

Safe safe_npm_value(Sanitiser& sanitiser, const std::string& setting, const std::string& key,
                    const std::string& text, const Strings& registries) {
  if (is_harmless_for_npm(key)) {
    const auto value = sanitiser.expanded(text);
    return value ? sanitiser.harmless(setting, *value) : std::nullopt;
  }
  const bool names_host = key.starts_with("//");
  const std::string name = lowercase(key.substr(names_host ? key.rfind(':') + 1 : 0));
  const std::string host =
      names_host ? host_of_npm_key(key.substr(0, key.rfind(':')), registries) : host_in(registries[0]);
  if (name == "_authtoken") return sanitiser.secret_or_reference(setting, host, text);
  if (!is_one_of(name, {"username", "_auth", "_password"})) return std::nullopt;
  const std::string value = sanitiser.expanded(text).value_or("");
  if (name == "username") return sanitiser.user_name(setting, host, value, "a password");
  const std::string plain = from_base64(value).value_or("");
  const Safe safe = name == "_auth" ? sanitiser.user_and_password(setting, host, plain)
                                    : sanitiser.secret(setting, host, plain);
  return safe ? Safe{to_base64(*safe)} : safe;
}

NpmSettings read_npm_files(Sanitiser& sanitiser, const Strings& paths) {
  NpmSettings settings;
  for (const std::string& path : paths) {
    for (const auto& [key, value] : read_assignments(sanitiser.read(path))) {
      if (const auto whole = sanitiser.expanded(key)) settings[*whole] = value;
    }
  }
  return settings;
}

/// Adds the variables to the settings, which they beat.
NpmSettings with_variables(NpmSettings settings, const Pairs& variables) {
  for (const auto& [name, value] : variables) settings[npm_key_of(name)] = value;
  return settings;
}

/// Their URLs, with the default one first.
Strings note_npm_registries(Sanitiser& sanitiser, const NpmSettings& settings, const Strings& tools) {
  Strings registries{"https://registry.npmjs.org"};
  for (const auto& [key, value] : settings) {
    if (key == "cafile") sanitiser.add_authority(sanitiser.expanded(value).value_or(""));
    if (key != "registry" && !key.ends_with(":registry")) continue;
    const std::string url = sanitiser.expanded(value).value_or("");
    (key == "registry" ? registries[0] : registries.emplace_back()) = url;
    for (const std::string& tool : tools) sanitiser.add_registries(tool, url, key == "registry");
  }
  return registries;
}

void copy_npm_file(Sanitiser& sanitiser, const std::string& name, const NpmSettings& settings,
                   const Strings& registries) {
  for (const auto& [key, value] : settings) {
    // A token in the path of a registry is in its keys too.
    if (key.starts_with("//") && sanitiser.harmless(name, "https:" + key) != "https:" + key) continue;
    if (const Safe safe = safe_npm_value(sanitiser, concat(name, " ", key), key, value, registries))
      sanitiser.copy.files[name] += concat(key, "=", *safe, "\n");
  }
}

void copy_npm_variables(Sanitiser& sanitiser, const Pairs& variables, const Strings& registries) {
  for (const auto& [name, value] : variables) {
    if (const Safe safe = safe_npm_value(sanitiser, name, npm_key_of(name), value, registries))
      sanitiser.copy.variables[name] = *safe;
  }
}

/// Since version 11, pnpm may have registries and tokens in its config.yaml. They go with those of auth.ini.
void add_pnpm_registries(const Json& config, NpmSettings& settings) {
  const auto route = [&](std::string_view scope, const std::string& url) {
    if (!url.empty())
      settings[is_one_of(scope, {"@", "default"}) ? "registry" : concat(scope, ":registry")] = url;
  };
  for (const auto& [url, scopes] : member_at(config, "_auth").items()) {
    for (const auto& [scope, login] : scopes.items()) {
      route(scope, url);
      settings[concat(url.substr(url.find(':') + 1), url.ends_with('/') ? "" : "/", ":_authToken")] =
          text_at(login, "authToken");
    }
  }
  route("@", text_at(config, "registry"));
  for (const auto& [key, value] : member_at(config, "registries").items()) {
    route(key, text_at(value));
    for (const std::string_view scope : split(text_at(value, "scopes"), ' ')) route(scope, key);
  }
}

void copy_pnpm(Sanitiser& sanitiser, NpmSettings in_force) {
  const std::string named = variable("PNPM_CONFIG_HOME");
  const std::string folder = named.empty() ? sanitiser.in_config("pnpm") : named;
  const Json config = read_mappings(sanitiser.read(folder + "/config.yaml"));
  const NpmSettings older = read_npm_files(sanitiser, {folder + "/rc"});
  NpmSettings newer = read_npm_files(sanitiser, {folder + "/auth.ini"});
  add_pnpm_registries(config, newer);
  in_force.insert(older.begin(), older.end());
  for (const auto& [key, value] : newer) in_force[key] = value;
  const Pairs variables = sanitiser.variables("pnpm_config_* PNPM_CONFIG_*");
  const Strings registries = note_npm_registries(sanitiser, with_variables(in_force, variables), {"pnpm"});
  copy_npm_file(sanitiser, ".config/pnpm/rc", older, registries);
  copy_npm_file(sanitiser, ".config/pnpm/auth.ini", newer, registries);
  copy_npm_variables(sanitiser, variables, registries);
  const Json kept = sanitiser.harmless_parts("pnpm", config, kHarmlessForPnpm);
  for (const auto& [key, value] : kept.items())
    sanitiser.copy.files[".config/pnpm/config.yaml"] += concat(key, ": ", text_at(value), "\n");
}

}  // namespace

bool is_harmless_for_npm(std::string_view key) { return is_among(kHarmlessForNpm, key); }

void copy_npm(Sanitiser& sanitiser) {
  const Pairs variables = sanitiser.variables("npm_config_* NPM_CONFIG_*");
  NpmSettings named = with_variables({}, variables);
  Strings paths = in_installation_of(sanitiser.policy, "node", "etc/npmrc");
  paths.insert(paths.begin(), {"/etc/npmrc", "/usr/local/etc/npmrc"});
  paths.insert(paths.end(), {named["globalconfig"],
                             expand_home(named["userconfig"].empty() ? "~/.npmrc" : named["userconfig"],
                                         sanitiser.policy.home)});
  const NpmSettings settings = read_npm_files(sanitiser, paths);
  const NpmSettings in_force = with_variables(settings, variables);
  const Strings registries = note_npm_registries(sanitiser, in_force, {"npm", "yarn"});
  copy_npm_file(sanitiser, ".npmrc", settings, registries);
  copy_npm_variables(sanitiser, variables, registries);
  copy_pnpm(sanitiser, in_force);
  // The look for a newer version would be refused, and be taken for the cause of any failure.
  sanitiser.copy.variables["npm_config_update_notifier"] = "false";
  sanitiser.pass_variables("COREPACK_NPM_REGISTRY");
  if (const Safe token = sanitiser.secret("COREPACK_NPM_TOKEN", host_in(variable("COREPACK_NPM_REGISTRY")),
                                          variable("COREPACK_NPM_TOKEN")))
    sanitiser.copy.variables["COREPACK_NPM_TOKEN"] = *token;
}

}  // namespace blastwall::logins
