// The settings of pip and uv.
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "policy/logins/formats/documents.hpp"
#include "policy/logins/installations.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr const char* kUvSettings = ".config/uv/uv.toml";
constexpr std::string_view kHarmlessForPip =
    "index-url extra-index-url index find-links no-index trusted-host timeout default-timeout retries pre "
    "prefer-binary only-binary no-binary require-virtualenv require-hashes disable-pip-version-check "
    "break-system-packages root-user-action progress-bar no-input no-color no-compile upgrade-strategy "
    "format "
    "uploaded-prior-to";

constexpr std::string_view kHarmlessForUv =
    "index.name index.url index.default index.explicit index.format index.authenticate *index-url "
    "*find-links "
    "*no-index *index-strategy allow-insecure-host offline native-tls *resolution *prerelease *exclude-newer "
    "*compile-bytecode *no-build *only-binary *no-binary python-preference python-downloads "
    "python-install-mirror concurrent-* add-bounds";

constexpr std::string_view kUvVariables =
    "UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INDEX_STRATEGY "
    "UV_INSECURE_HOST "
    "UV_OFFLINE UV_NATIVE_TLS UV_RESOLUTION UV_PRERELEASE UV_EXCLUDE_NEWER UV_COMPILE_BYTECODE UV_FROZEN "
    "UV_LOCKED UV_PYTHON UV_PYTHON_PREFERENCE UV_PYTHON_DOWNLOADS UV_PYTHON_INSTALL_MIRROR UV_SYSTEM_PYTHON "
    "UV_HTTP_TIMEOUT UV_HTTP_RETRIES UV_CONCURRENT_* UV_NO_PROGRESS";

std::string pip_key_of(std::string_view name) { return replace_all(lowercase(name), "_", "-"); }

/// A file's settings at the level of the system, the weakest first.
Strings in_system_config(std::string_view name) {
  Strings paths;
  const std::string folders = variable("XDG_CONFIG_DIRS");
  for (const std::string_view folder : split(folders.empty() ? "/etc/xdg" : std::string_view{folders}, ':'))
    paths.push_back(concat(folder, "/", name));
  return paths;
}

/// uv takes the login of the index "my-corp" from UV_INDEX_MY_CORP_USERNAME and UV_INDEX_MY_CORP_PASSWORD.
void copy_index_login(Sanitiser& sanitiser, std::string_view index, std::string_view url) {
  std::string start = concat("UV_INDEX_", uppercase(index), "_");
  std::ranges::replace_if(start, [](unsigned char c) { return !std::isalnum(c); }, '_');
  const std::string password = variable(start + "PASSWORD");
  const Safe name = sanitiser.user_name(start, host_in(url), variable(start + "USERNAME"), password);
  if (name && !name->empty()) sanitiser.copy.variables[start + "USERNAME"] = *name;
  if (const Safe safe = sanitiser.secret(start, host_in(url), password))
    sanitiser.copy.variables[start + "PASSWORD"] = *safe;
}

Json read_uv_settings(Sanitiser& sanitiser) {
  Strings paths = in_system_config("uv/uv.toml");
  // Of the system's files, uv reads only the first that it finds.
  const auto found = std::ranges::find_if(paths, [](const std::string& path) { return exists(path); });
  paths = {found != paths.end() ? *found : "/etc/uv/uv.toml", sanitiser.in_config("uv/uv.toml")};
  if (is_one_of(lowercase(variable("UV_NO_CONFIG")), {"1", "true", "yes", "on"})) paths.clear();
  if (const std::string named = variable("UV_CONFIG_FILE"); !named.empty()) paths = {named};
  Json settings = Json::object();
  for (const std::string& path : paths) {
    Json stronger = sanitiser.well_formed(read_toml(sanitiser.read(path)), path, kUvSettings);
    if (member_at(stronger, "index").is_array()) {
      for (const Json& index : member_at(settings, "index")) stronger["index"].push_back(index);
    }
    settings.update(stronger, true);
  }
  return settings;
}

}  // namespace

void copy_pip(Sanitiser& sanitiser) {
  Strings paths = in_system_config("pip/pip.conf");
  const std::string named = variable("PIP_CONFIG_FILE");
  paths.insert(paths.end(), {"/etc/pip.conf", sanitiser.policy.home + "/.pip/pip.conf",
                             sanitiser.in_config("pip/pip.conf")});
  std::ranges::move(in_installation_of(sanitiser.policy, "python3", "pip.conf"), std::back_inserter(paths));
  paths.push_back(named);
  if (named == "/dev/null") paths.clear();
  std::map<std::string, std::map<std::string, std::string>> sections;
  for (const std::string& path : paths) {
    const Json file = read_sections(sanitiser.read(path));
    for (const auto& [section, settings] : file.items()) {
      for (const auto& [name, value] : settings.items()) sections[section][pip_key_of(name)] = text_at(value);
    }
  }
  std::map<std::string, std::string> in_force;
  for (const auto& [section, settings] : sections) {
    std::string lines;
    for (const auto& [key, value] : settings) {
      const Safe safe =
          is_among(kHarmlessForPip, key) ? sanitiser.harmless(concat("pip ", section, key), value) : Safe{};
      if (safe) lines += concat(key, " = ", *safe, "\n");
      if (is_one_of(section, {"global", "install"})) in_force[key] = value;
    }
    if (!lines.empty()) sanitiser.copy.files[".config/pip/pip.conf"] += concat("[", section, "]\n", lines);
  }
  for (const auto& [name, value] : sanitiser.variables("PIP_*")) {
    const std::string key = pip_key_of(name.substr(4));
    if (is_among(kHarmlessForPip, key)) sanitiser.pass_variables(name);
    in_force[key] = value;
  }
  sanitiser.add_authority(in_force["cert"]);
  for (const std::string key : {"index-url", "extra-index-url", "find-links"})
    sanitiser.add_registries("pip", in_force[key], key == "index-url");
}

void copy_uv(Sanitiser& sanitiser) {
  const Json settings = read_uv_settings(sanitiser);
  const Json kept = sanitiser.harmless_parts("uv", settings, kHarmlessForUv);
  if (!kept.is_null()) sanitiser.copy.files[kUvSettings] = as_toml(kept);
  for (const Json& index : member_at(settings, "index")) {
    sanitiser.add_registries("uv", text_at(index, "url"), member_at(index, "default") == true);
    copy_index_login(sanitiser, text_at(index, "name"), text_at(index, "url"));
  }
  for (const Json* section : {&settings, &member_at(settings, "pip")}) {
    sanitiser.add_registries("uv", text_at(*section, "index-url"), section == &settings);
    for (const Json& url : member_at(*section, "extra-index-url"))
      sanitiser.add_registries("uv", text_at(url));
  }
  sanitiser.pass_variables(kUvVariables);
  for (const auto& [name, value] :
       sanitiser.variables("UV_INDEX UV_DEFAULT_INDEX UV_*INDEX_URL UV_FIND_LINKS")) {
    sanitiser.add_registries("uv", value, is_one_of(name, {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}));
    for (const std::string_view index : split(value, ' ')) {
      if (index.find('=') < index.find(':'))
        copy_index_login(sanitiser, index.substr(0, index.find('=')), index);
    }
  }
}

}  // namespace blastwall::logins
