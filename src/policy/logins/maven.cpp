#include "base/files.hpp"
#include "policy/logins/formats/documents.hpp"
#include "policy/logins/installations.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kHarmlessForMaven =
    "offline interactiveMode pluginGroups.pluginGroup activeProfiles.activeProfile mirrors.mirror.id "
    "mirrors.mirror.url mirrors.mirror.mirrorOf mirrors.mirror.layout mirrors.mirror.blocked "
    "profiles.profile.id profiles.profile.activation.* profiles.profile.properties.maven.compiler.* "
    "profiles.profile.properties.*Encoding profiles.profile.*epository.id profiles.profile.*epository.url "
    "profiles.profile.*epository.layout profiles.profile.*epository.*.enabled "
    "profiles.profile.*epository.*Policy";

/// The elements at the end of a path of names.
std::vector<const Json*> elements_at(const Json& top, std::string_view path) {
  std::vector<const Json*> found{&top};
  for (const std::string_view name : split(path, '/')) {
    for (const Json* parent : std::exchange(found, {})) {
      for (const Json& child : member_at(*parent, name)) found.push_back(&child);
    }
  }
  return found;
}

std::string text_of_child(const Json& element, std::string_view name) {
  const std::vector<const Json*> found = elements_at(element, name);
  return found.empty() ? "" : text_at(*found[0]);
}

/// Keeps the harmless elements. A reference that isn't to a variable is left for Maven.
Json harmless_elements(Sanitiser& sanitiser, const Json& element, const std::string& key,
                       const std::string& place) {
  Json kept;
  if (element.is_string() && is_among(kHarmlessForMaven, key)) {
    const std::string& text = text_at(element);
    if (const Safe safe = sanitiser.harmless(place, sanitiser.expanded(text).value_or(text))) kept = *safe;
  }
  if (!element.is_object()) return kept;
  for (const auto& [name, children] : element.items()) {
    for (std::size_t index = 0; index < children.size(); ++index) {
      Json child = harmless_elements(sanitiser, children[index], key.empty() ? name : concat(key, ".", name),
                                     concat(place, " ", name, std::to_string(index)));
      if (!child.is_null()) kept[name].push_back(std::move(child));
    }
  }
  return kept;
}

Json server_with_placeholders(Sanitiser& sanitiser, const Json& server, const std::string& host) {
  const std::string id = text_of_child(server, "id");
  const std::string password = text_of_child(server, "password");
  Json kept;
  if (const Safe safe = sanitiser.secret_or_reference("maven " + id, host, password)) {
    const std::string name = sanitiser.expanded(text_of_child(server, "username")).value_or("");
    kept["password"].push_back(*safe);
    kept["username"].push_back(sanitiser.user_name("maven " + id, host, name, password).value_or(""));
  }
  Json headers;
  for (const Json* header : elements_at(server, "configuration/httpHeaders/property")) {
    const std::string name = text_of_child(*header, "name");
    const std::size_t earlier = sanitiser.copy.logins.size();
    const Safe safe =
        sanitiser.secret_or_reference(concat("maven ", id, " ", name), host, text_of_child(*header, "value"));
    if (sanitiser.copy.logins.size() > earlier) sanitiser.copy.logins.back().field = lowercase(name);
    if (safe) headers["property"].push_back({{"name", Json::array({name})}, {"value", Json::array({*safe})}});
  }
  if (!headers.is_null()) kept["configuration"][0]["httpHeaders"].push_back(headers);
  if (!kept.is_null()) kept["id"].push_back(id);
  return kept;
}

/// Adds the lists of the installation's settings to the user's. Of two entries with one id, the user's stays.
void add_weaker_settings(Json& settings, const Json& weaker) {
  for (const std::string_view path : {"mirrors/mirror", "servers/server", "profiles/profile",
                                      "activeProfiles/activeProfile", "pluginGroups/pluginGroup"}) {
    const std::string list{path.substr(0, path.find('/'))};
    Strings ids{"maven-default-http-blocker"};  // Every installation has it.
    for (const Json* entry : elements_at(settings, path)) ids.push_back(text_of_child(*entry, "id"));
    for (const Json* entry : elements_at(weaker, path)) {
      if (entry->is_object() && contains(ids, text_of_child(*entry, "id"))) continue;
      if (!settings[list][0].is_object()) settings[list][0] = Json::object();
      settings[list][0][std::string{path.substr(list.size() + 1)}].push_back(*entry);
    }
  }
}

std::string without_xml_comments(std::string_view text) {
  std::string rest;
  for (std::size_t start = 0; (start = text.find("<!--")) != kNowhere;) {
    rest += text.substr(0, start);
    text.remove_prefix(std::min(text.find("-->", start), text.size() - 3) + 3);
  }
  return rest.append(text);
}

/// Whether one of the tags starts an element whose text is none of those in the file that Maven comes with.
bool has_other_than_samples(std::string_view text, std::initializer_list<std::string_view> tags) {
  for (const std::string_view tag : tags) {
    for (std::size_t at = 0; (at = text.find(tag, at)) != kNowhere;) {
      at += tag.size();
      if (!is_one_of(
              text.substr(at, text.find('<', at) - at),
              {"maven-default-http-blocker", "proxypass", "repopwd", "optional; leave empty if not used."}))
        return true;
    }
  }
  return false;
}

Json maven_settings_in(const Json& document) {
  const std::vector<const Json*> tops = elements_at(document, "settings");
  return !tops.empty() && tops[0]->is_object() ? *tops[0] : Json::object();
}

}  // namespace

bool has_maven_login(std::string_view text) {
  return has_other_than_samples(without_xml_comments(text), {"<properties>"}) ||
         has_other_than_samples(text, {"<password>", "<passphrase>", "<httpHeaders>"});
}

void copy_maven(Sanitiser& sanitiser) {
  const std::string users = join_path(sanitiser.policy.home, kMavenSettings);
  Json settings =
      maven_settings_in(sanitiser.well_formed(read_xml(sanitiser.read(users)), users, kMavenSettings));
  const Strings installed = in_installation_of(sanitiser.policy, "mvn", "conf/settings.xml");
  for (const std::string& path : installed) {
    // Following Debian's links would cost each call twenty system calls.
    const bool is_debians = path.starts_with("/usr/share/maven/") && exists(kDebiansMavenSettings);
    const std::string active =
        without_xml_comments(sanitiser.read(is_debians ? kDebiansMavenSettings : path));
    // Most hosts have it as it came, and no call should pay for parsing that.
    if (!has_other_than_samples(active, {"<id>", "<pluginGroup>"})) continue;
    std::optional<Json> document = read_xml(active);
    // Behind a version manager, a malformed file may be that of a version which is not in use.
    if (document || installed.size() == 1)
      add_weaker_settings(
          settings, maven_settings_in(sanitiser.well_formed(std::move(document), path, kMavenSettings)));
  }
  if (settings.empty()) return;
  // A project's pom.xml names repositories too, but a sandbox can write that. GitHub's manual gives this id.
  std::map<std::string, std::string> hosts{{"github", "maven.pkg.github.com:443"}};
  for (const std::string_view path : {"profiles/profile/pluginRepositories/pluginRepository",
                                      "profiles/profile/repositories/repository", "mirrors/mirror"}) {
    for (const Json* repository : elements_at(settings, path)) {
      if (text_of_child(*repository, "blocked") == "true") continue;
      const std::string id = text_of_child(*repository, "id");
      const std::string url = sanitiser.expanded(text_of_child(*repository, "url")).value_or("");
      const std::string mirrored = text_of_child(*repository, "mirrorOf");
      const auto is_central = [](std::string_view name) {
        return is_one_of(trim(name), {"*", "external:*", "central"});
      };
      hosts[id] = host_in(url);
      sanitiser.add_registries("maven", url,
                               (id == "central" || std::ranges::any_of(split(mirrored, ','), is_central)) &&
                                   mirrored.find("!central") == kNowhere);
    }
  }
  Json kept = harmless_elements(sanitiser, settings, "", "maven");
  for (const Json* server : elements_at(settings, "servers/server")) {
    Json safe = server_with_placeholders(sanitiser, *server, hosts[text_of_child(*server, "id")]);
    if (!safe.is_null()) kept["servers"][0]["server"].push_back(std::move(safe));
  }
  if (!kept.is_null()) sanitiser.copy.files[kMavenSettings] = as_xml({{"settings", Json::array({kept})}});
}

}  // namespace blastwall::logins
