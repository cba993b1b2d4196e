// The logins that belong to a host and not to a package manager: those of .netrc and gh.
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

std::string first_variable_of(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = variable(name); !value.empty()) return value;
  }
  return "";
}

bool is_run_by_github(const std::string& host) { return host == "github.com" || host.ends_with(".ghe.com"); }

}  // namespace

// The entry `default` stays out, because it would go to any host.
void copy_netrc(Sanitiser& sanitiser) {
  std::vector<std::map<std::string, std::string>> entries;
  const Strings words = read_words(sanitiser.read(sanitiser.place("NETRC", ".netrc")));
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (is_one_of(word, {"machine", "default", "macdef"})) entries.emplace_back();
    if (is_one_of(word, {"machine", "login", "password", "account"}) && ++at < words.size() &&
        !entries.empty())
      entries.back()[word] = words[at];
  }
  for (auto& entry : entries) {
    const Result<Endpoint> endpoint = parse_authority(entry["machine"]);
    if (!endpoint) continue;
    const std::string setting = concat("netrc ", std::to_string(&entry - entries.data()));
    const Safe name = sanitiser.user_name(setting, endpoint->text(), entry["login"], entry["password"]);
    const Safe password = sanitiser.secret(setting, endpoint->text(), entry["password"]);
    sanitiser.copy.files[".netrc"] +=
        concat("machine ", endpoint->text(), name && !name->empty() ? " login " + *name : "",
               password ? " password " + *password : "", "\n");
  }
}

void copy_gh(Sanitiser& sanitiser) {
  const std::string named = variable("GH_CONFIG_DIR");
  const std::string folder = named.empty() ? sanitiser.in_config("gh") : named;
  Json hosts = read_mappings(sanitiser.read(folder + "/hosts.yml"));
  const std::string token = first_variable_of({"GH_TOKEN", "GITHUB_TOKEN"});
  const std::string enterprise_token = first_variable_of({"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"});
  for (const std::string& host : {std::string{"github.com"}, variable("GH_HOST")}) {
    if (!(is_run_by_github(host) ? token : enterprise_token).empty()) hosts.emplace(host, Json::object());
  }
  for (const auto& [host, settings] : hosts.items()) {
    if (!parse_authority(host)) continue;
    std::string value = is_run_by_github(host) ? token : enterprise_token;
    if (value.empty()) value = text_at(settings, "oauth_token");
    Safe placeholder;
    for (const std::string& api :
         is_run_by_github(host) ? Strings{"api." + host, "uploads." + host} : Strings{host}) {
      placeholder = sanitiser.secret("gh " + host, host_in("https://" + api), value.empty() ? host : value,
                                     value.empty() ? Login::Kind::from_gh : Login::Kind::secret);
    }
    if (!placeholder) continue;
    std::string& text = sanitiser.copy.files[".config/gh/hosts.yml"];
    text += concat(to_line(host), ":\n    oauth_token: ", *placeholder, "\n");
    const Json kept = sanitiser.harmless_parts("gh", settings, "user git_protocol");
    for (const auto& [name, member] : kept.items()) text += concat("    ", name, ": ", to_line(member), "\n");
    // Without a version, gh would try to move the token into a keyring.
    sanitiser.copy.files[".config/gh/config.yml"] = "version: \"1\"\n";
  }
  sanitiser.pass_variables("GH_HOST GH_REPO");
}

}  // namespace blastwall::logins
