// The settings of npm, pnpm and yarn.
#include "base/base64.hpp"
#include "base/escaping.hpp"
#include "base/path.hpp"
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

constexpr std::string_view kHarmlessForYarn =
    "npmRegistryServer npmAlwaysAuth npmScopes.*.npmRegistryServer npmScopes.*.npmAlwaysAuth "
    "npmRegistries.*.npmAlwaysAuth enableTelemetry enableScripts enableStrictSsl enableImmutableInstalls "
    "nodeLinker httpTimeout httpRetry networkConcurrency defaultSemverRangePrefix npmMinimalAgeGate";

using NpmSettings = std::map<std::string, std::string>;

/// npm_config_save_exact is save-exact.
std::string npm_key_of(std::string_view variable_name) {
  const std::string_view key = variable_name.substr(std::string_view{"npm_config_"}.size());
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
  if (is_among(kHarmlessForNpm, key)) {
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

/// Yarn 2 and later have a token or a pair beside each registry.
void copy_yarn_login(Sanitiser& sanitiser, const std::string& setting, const Json& from,
                     const std::string& url, Json& to) {
  const std::string host = host_in(url);
  if (const Safe token = sanitiser.secret_or_reference(setting, host, text_at(from, "npmAuthToken")))
    to["npmAuthToken"] = *token;
  std::string both = sanitiser.expanded(text_at(from, "npmAuthIdent")).value_or("");
  if (both.empty()) return;
  if (!contains(both, ':')) both = from_base64(both).value_or("");
  if (const Safe safe = sanitiser.user_and_password(setting + " pair", host, both))
    to["npmAuthIdent"] = *safe;
}

void copy_modern_yarn(Sanitiser& sanitiser) {
  Json settings = read_mappings(sanitiser.read(sanitiser.policy.home + "/.yarnrc.yml"));
  const auto expand_registry = [&](Json& section, const std::string& otherwise) {
    const std::string url = sanitiser.expanded(text_at(section, "npmRegistryServer")).value_or("");
    if (!url.empty()) section["npmRegistryServer"] = url;
    sanitiser.add_registries("yarn", url, &section == &settings);
    return url.empty() ? otherwise : url;
  };
  std::string usual = expand_registry(settings, "https://registry.yarnpkg.com");
  if (const std::string named = variable("YARN_NPM_REGISTRY_SERVER"); !named.empty()) usual = named;
  if (const Safe token =
          sanitiser.secret("YARN_NPM_AUTH_TOKEN", host_in(usual), variable("YARN_NPM_AUTH_TOKEN")))
    sanitiser.copy.variables["YARN_NPM_AUTH_TOKEN"] = *token;
  if (settings.empty()) return;
  Json kept = Json::object();
  copy_yarn_login(sanitiser, "yarn", settings, usual, kept);
  for (const std::string group : {"npmScopes", "npmRegistries"}) {
    if (!settings[group].is_object()) continue;
    for (const auto& [name, section] : settings[group].items()) {
      const std::string own = name.starts_with("//") ? "https:" + name : name;
      if (group == "npmRegistries" && sanitiser.harmless("yarn", own) != own) section = nullptr;
      if (!section.is_object()) continue;
      const std::string url = group == "npmScopes" ? expand_registry(section, usual) : own;
      copy_yarn_login(sanitiser, concat("yarn ", name), section, url, kept[group][name] = Json::object());
    }
  }
  if (const Json rest = sanitiser.harmless_parts("yarn", settings, kHarmlessForYarn); !rest.is_null())
    kept.update(rest, true);
  // This list lets yarn use the registries that the user's settings name without TLS.
  for (const std::string& host : sanitiser.copy.hosts_without_tls)
    kept["unsafeHttpWhitelist"].push_back(host.substr(0, host.rfind(':')));
  sanitiser.copy.files[".yarnrc.yml"] = to_line(kept) + "\n";
}

}  // namespace

void copy_npm(Sanitiser& sanitiser) {
  const Pairs variables = sanitiser.variables("npm_config_* NPM_CONFIG_*");
  NpmSettings named;
  for (const auto& [name, value] : variables) named[npm_key_of(name)] = value;
  const std::string node = variable("NVM_BIN");
  NpmSettings settings;
  for (const std::string& path :
       {std::string{"/etc/npmrc"}, std::string{"/usr/etc/npmrc"}, std::string{"/usr/local/etc/npmrc"},
        node.empty() ? "" : concat(parent_path(node), "/etc/npmrc"), named["globalconfig"],
        sanitiser.in_config("pnpm/rc"),
        expand_home(named["userconfig"].empty() ? "~/.npmrc" : named["userconfig"], sanitiser.policy.home)}) {
    for (const auto& [key, value] : read_assignments(sanitiser.read(path))) {
      if (const auto whole = sanitiser.expanded(key)) settings[*whole] = value;
    }
  }
  named.insert(settings.begin(), settings.end());
  Strings registries{"https://registry.npmjs.org"};
  for (const auto& [key, value] : named) {
    if (key != "registry" && !key.ends_with(":registry")) continue;
    const std::string url = sanitiser.expanded(value).value_or("");
    (key == "registry" ? registries[0] : registries.emplace_back()) = url;
    for (const char* tool : {"npm", "yarn"}) sanitiser.add_registries(tool, url, key == "registry");
  }
  for (const auto& [key, value] : settings) {
    const Safe safe = safe_npm_value(sanitiser, "npm " + key, key, value, registries);
    const Safe safe_key = key.starts_with("//") ? sanitiser.harmless("npm", "https:" + key) : "https:" + key;
    if (safe && safe_key == "https:" + key) sanitiser.copy.files[".npmrc"] += concat(key, "=", *safe, "\n");
  }
  for (const auto& [name, value] : variables) {
    if (const Safe safe = safe_npm_value(sanitiser, name, npm_key_of(name), value, registries))
      sanitiser.copy.variables[name] = *safe;
  }
  sanitiser.pass_variables("COREPACK_NPM_REGISTRY");
  if (const Safe token = sanitiser.secret("COREPACK_NPM_TOKEN", host_in(variable("COREPACK_NPM_REGISTRY")),
                                          variable("COREPACK_NPM_TOKEN")))
    sanitiser.copy.variables["COREPACK_NPM_TOKEN"] = *token;
}

void copy_yarn(Sanitiser& sanitiser) {
  const std::string classic = sanitiser.read(sanitiser.policy.home + "/.yarnrc");
  for (const std::string_view line : split(classic, '\n')) {
    const Strings words = read_words(line);
    if (words.size() != 2 || !is_among(kHarmlessForNpm, words[0])) continue;
    if (words[0].ends_with("registry")) sanitiser.add_registries("yarn", words[1], words[0] == "registry");
    const Safe value = sanitiser.harmless("yarn " + words[0], words[1]);
    if (!value) continue;
    sanitiser.copy.files[".yarnrc"] +=
        concat(to_line(words[0]), " ", is_one_of(*value, {"true", "false"}) ? *value : to_line(*value), "\n");
  }
  copy_modern_yarn(sanitiser);
  sanitiser.pass_variables("YARN_REGISTRY YARN_NPM_REGISTRY_SERVER YARN_NPM_ALWAYS_AUTH YARN_ENABLE_*");
  for (const char* name : {"YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"})
    sanitiser.add_registries("yarn", variable(name), true);
}

}  // namespace blastwall::logins
