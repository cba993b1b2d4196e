#include "base/escaping.hpp"
#include "policy/logins/formats/documents.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kHarmlessForCargo =
    "registries.*.index registries.*.protocol registry.default source.*.replace-with source.*.registry "
    "source.*.local-registry source.*.directory source.*.git source.*.branch source.*.tag source.*.rev "
    "net.retry net.offline net.git-fetch-with-cli http.timeout http.low-speed-limit http.multiplexing "
    "http.check-revoke build.jobs build.target build.incremental build.rustflags build.rustdocflags "
    "target.*.linker target.*.rustflags profile.* resolver.* alias.* term.* cargo-new.vcs";

Json read_cargo_file(Sanitiser& sanitiser, const std::string& name) {
  std::string path = concat(sanitiser.place("CARGO_HOME", ".cargo"), "/", name);
  std::string text = sanitiser.read(path);
  if (text.empty()) text = sanitiser.read(path += ".toml");
  return sanitiser.well_formed(read_toml(text), path, concat(".cargo/", name, ".toml"));
}

std::string variable_of_registry(std::string_view registry, std::string_view part) {
  return concat("CARGO_REGISTRIES_", uppercase(replace_all(registry, "-", "_")), "_", part);
}

}  // namespace

// The token for crates.io stays out, because it serves only to publish.
void copy_cargo(Sanitiser& sanitiser) {
  Json settings = read_cargo_file(sanitiser, "config");
  settings.update(read_cargo_file(sanitiser, "credentials"), true);
  Json kept = sanitiser.harmless_parts("cargo", settings, kHarmlessForCargo);
  sanitiser.pass_variables(
      "CARGO_REGISTRIES_*_INDEX CARGO_REGISTRIES_*_PROTOCOL CARGO_REGISTRY_DEFAULT "
      "CARGO_NET_RETRY CARGO_NET_OFFLINE CARGO_NET_GIT_FETCH_WITH_CLI CARGO_HTTP_TIMEOUT "
      "CARGO_HTTP_MULTIPLEXING CARGO_INCREMENTAL CARGO_PROFILE_* CARGO_TERM_*");
  std::map<std::string, std::string> indexes;  // By the variable for the token.
  for (const auto& [name, url] : sanitiser.variables("CARGO_REGISTRIES_*_INDEX"))
    indexes[name.substr(0, name.rfind('_')) + "_TOKEN"] = url;
  sanitiser.add_authority(text_at(settings, "http", "cainfo"));
  Json tokens;
  for (const auto& [name, registry] : member_at(settings, "registries").items()) {
    const std::string& url =
        indexes.emplace(variable_of_registry(name, "TOKEN"), text_at(registry, "index")).first->second;
    if (const Safe token = sanitiser.secret("cargo " + name, host_in(url), text_at(registry, "token")))
      tokens["registries"][name]["token"] = *token;
  }
  bool has_token = !tokens.is_null();
  for (const auto& [name, url] : indexes) {
    sanitiser.add_registries("cargo", url);
    const Safe token = sanitiser.secret(name, host_in(url), variable(name));
    if (token) sanitiser.copy.variables[name] = *token;
    has_token |= token.has_value();
  }
  for (const Json& source : member_at(settings, "source"))
    sanitiser.add_registries("cargo", text_at(source, "registry"));
  sanitiser.add_registries("cargo", text_at(settings, "source", "crates-io", "replace-with"), true);
  if (has_token) kept["registry"]["global-credential-providers"] = Json::array({"cargo:token"});
  if (!kept.is_null()) sanitiser.copy.files[".cargo/config.toml"] = as_toml(kept);
  if (!tokens.is_null()) sanitiser.copy.files[".cargo/credentials.toml"] = as_toml(tokens);
}

}  // namespace blastwall::logins
