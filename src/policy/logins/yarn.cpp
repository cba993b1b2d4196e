#include "base/base64.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kHarmlessForYarn =
    "npmRegistryServer npmAlwaysAuth npmScopes.*.npmRegistryServer npmScopes.*.npmAlwaysAuth "
    "npmRegistries.*.npmAlwaysAuth enableTelemetry enableScripts enableStrictSsl enableImmutableInstalls "
    "nodeLinker httpTimeout httpRetry networkConcurrency defaultSemverRangePrefix npmMinimalAgeGate";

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

void copy_yarn(Sanitiser& sanitiser) {
  const std::string classic = sanitiser.read(sanitiser.policy.home + "/.yarnrc");
  for (const std::string_view line : split(classic, '\n')) {
    const Strings words = read_words(line);
    if (words.size() != 2 || !is_harmless_for_npm(words[0])) continue;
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
