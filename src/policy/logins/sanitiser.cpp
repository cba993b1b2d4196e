#include "policy/logins/sanitiser.hpp"

#include "base/encoding.hpp"
#include "base/environment.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/secret_names.hpp"
#include "policy/gateway.hpp"
#include "policy/host_git.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {
namespace {

constexpr std::string_view kBetweenUrls = " \t\r\n,|";
constexpr std::string_view kSmallLetters = "abcdefghijklmnopqrstuvwxyz";

struct Url {
  std::string_view scheme;
  std::string_view login;
  std::string_view authority;
  std::string_view rest;
  Endpoint endpoint;  ///< It has a port.
};

std::optional<Url> url_in(std::string_view text) {
  const std::size_t start = text.find("://");
  if (start == kNowhere) return std::nullopt;
  Url url{.scheme = text.substr(0, start)};
  text.remove_prefix(start + 3);
  url.authority = text.substr(0, text.find_first_of("/?#"));
  url.rest = text.substr(url.authority.size());
  if (const std::size_t at = url.authority.rfind('@'); at != kNowhere) {
    url.login = url.authority.substr(0, at);
    url.authority.remove_prefix(at + 1);
  }
  const Result<Endpoint> endpoint = parse_authority(url.authority);
  // An @ further on may end a password that has a slash in it.
  const std::size_t later = url.rest.find('@');
  if (!endpoint || (later != kNowhere && url.rest[later - 1] != '/') ||
      lowercase(url.scheme).find_first_not_of(concat(kSmallLetters, "+-_=0123456789")) != kNowhere)
    return std::nullopt;
  url.endpoint = *endpoint;
  if (url.endpoint.port == 0 && url.scheme.ends_with("ssh")) url.endpoint.port = 22;
  if (url.endpoint.port == 0) url.endpoint.port = lowercase(url.scheme).ends_with("http") ? 80 : 443;
  return url;
}

/// Replaces each piece between separators. Nothing if one has no replacement.
template <class Replace>
Safe with_pieces_replaced(std::string_view text, std::string_view separators, const Replace& replace) {
  std::string result;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    const Safe replaced = piece.empty() ? Safe{text.substr(0, 1)} : replace(piece);
    if (!replaced) return std::nullopt;
    result += *replaced;
    text.remove_prefix(std::max<std::size_t>(piece.size(), 1));
  }
  return result;
}

std::vector<Url> urls_in(std::string_view text) {
  std::vector<Url> urls;
  with_pieces_replaced(text, kBetweenUrls, [&](std::string_view piece) {
    if (const auto url = url_in(piece)) urls.push_back(*url);
    return Safe{""};
  });
  return urls;
}

/// Some registries put the token into the path. Words and UUIDs change less often between kinds of
/// characters.
bool is_random_segment(std::string_view segment) {
  constexpr std::size_t kShortest = 16;
  const auto kind_of = [](unsigned char c) { return (std::isdigit(c) ? 1 : 0) + (std::isupper(c) ? 2 : 0); };
  std::size_t changes = 0;
  for (std::size_t at = 1; at < segment.size(); ++at)
    changes += kind_of(segment[at]) != kind_of(segment[at - 1]);
  return segment.size() >= kShortest && changes * 10 >= segment.size() * 3 &&
         std::ranges::count(segment, '-') < 3;
}

}  // namespace

bool is_among(std::string_view patterns, std::string_view name) {
  return matches_any(split(patterns, ' '), name);
}

std::string read_users_file(const Policy& policy, const std::string& path) {
  if (!path.starts_with('/') || !exists(path) || is_open_to_sandbox(path, policy.write_roots) ||
      (!policy.hidden.empty() && is_within_any(resolve_path(path), policy.hidden)))
    return "";
  std::string text = decoded(read_file(path, std::size_t{16} << 20).value_or(""));
  if (text.find('\r') == kNowhere) return text;
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

std::string host_in(std::string_view text) {
  const std::vector<Url> urls = urls_in(text);
  return urls.empty() ? "" : urls[0].endpoint.text();
}

Sanitiser::Sanitiser(const Policy& its_policy) : policy{its_policy} {
  for (const OwnVariable& own : own_variables()) {
    if (!own.name.empty() && !own.value.empty()) environment_.emplace_back(own.name, own.value);
  }
}

Json Sanitiser::well_formed(std::optional<Json> document, const std::string& path,
                            const std::string& copy_path) {
  // A tool's error quotes the line at which it stopped.
  if (!document)
    malformed[copy_path] =
        concat("blastwall can't read ", path, "; mend it outside the sandbox, and start a new run\n");
  return document ? std::move(*document) : Json::object();
}

std::string Sanitiser::place(const char* variable_name, std::string_view in_home) const {
  const std::string named = expand_home(variable(variable_name), policy.home);
  return named.starts_with('/') ? named : join_path(policy.home, in_home);
}

std::string Sanitiser::in_config(std::string_view name) const {
  return join_path(place("XDG_CONFIG_HOME", ".config"), name);
}

Pairs Sanitiser::variables(std::string_view patterns) const {
  const std::vector<std::string_view> wanted = split(patterns, ' ');
  Pairs found;
  for (const auto& [name, value] : environment_) {
    const auto matches = [&, name = name](std::string_view pattern) {
      return pattern[0] == name[0] && matches_wildcard(pattern, name);
    };
    if (std::ranges::any_of(wanted, matches)) found.emplace_back(name, value);
  }
  return found;
}

std::optional<std::string> Sanitiser::expanded(std::string_view text) {
  std::string result;
  for (std::size_t start = 0; (start = text.find("${")) != kNowhere;) {
    const std::size_t end = text.find('}', start);
    if (end == kNowhere) return std::nullopt;
    std::string_view reference = text.substr(start + 2, end - start - 2);
    if (reference.starts_with("env.")) reference.remove_prefix(4);
    const std::string name{reference.substr(0, reference.find_first_of(":-?"))};
    std::string value = name == "user.home" ? policy.home : variable(name);
    if (value.empty() && name.size() == reference.size()) return std::nullopt;
    if (value.empty() && contains(reference, '-')) value = reference.substr(reference.find('-') + 1);
    if (is_secret_name(name) && !value.empty()) expanded_secrets_.push_back(value);
    result.append(text.substr(0, start)).append(value);
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

bool Sanitiser::holds_token(std::string_view text) const {
  const auto is_in_text = [&](const std::string& secret) { return text.find(secret) != kNowhere; };
  return std::ranges::any_of(expanded_secrets_, is_in_text) ||
         !with_pieces_replaced(text, "=:/\"'", [](std::string_view word) {
           // Names such as npm_registry_mirror only start as tokens do.
           return is_known_token(word) && word != lowercase(word) ? Safe{} : Safe{""};
         });
}

Safe Sanitiser::harmless_url(std::string_view setting, std::string_view text) {
  const std::optional<Url> url = url_in(text);
  if (!url || holds_token(url->authority)) return std::nullopt;
  const std::string host = url->endpoint.text();
  if (lowercase(url->scheme).ends_with("http")) copy.hosts_without_tls.push_back(host);
  Safe login{url->login};
  if (!url->login.empty() && (!url->scheme.ends_with("ssh") || contains(url->login, ':')))
    login = user_and_password(concat(setting, " ", host), host, percent_decoded(url->login));
  int count = 0;
  const auto hidden = [&](std::string_view part) {
    return secret(concat(setting, " ", std::to_string(++count)), host, percent_decoded(part),
                  Login::Kind::in_url);
  };
  const std::string_view rest = url->rest.substr(0, url->rest.find('#'));
  const std::string_view plain_path = rest.substr(0, rest.find('?'));
  const Safe path = with_pieces_replaced(plain_path, "/", [&](std::string_view segment) {
    return holds_token(segment) || is_random_segment(segment) ? hidden(segment) : Safe{segment};
  });
  const Safe query = with_pieces_replaced(rest.substr(plain_path.size()), "?&", [&](std::string_view pair) {
    const std::size_t start = pair.find('=') + 1;
    const Safe value = hidden(pair.substr(start));
    return value ? Safe{concat(pair.substr(0, start), *value)} : value;
  });
  if (!login || !path || !query) return std::nullopt;
  return concat(url->scheme, "://", replace_all(*login, "@", "%40"), login->empty() ? "" : "@",
                url->authority, *path, *query);
}

Safe Sanitiser::harmless(std::string_view setting, std::string_view text) {
  int count = 0;
  return with_pieces_replaced(text, kBetweenUrls, [&](std::string_view piece) -> Safe {
    if (piece.find("://") != kNowhere && !piece.starts_with("file:///"))
      return harmless_url(concat(setting, " ", std::to_string(++count)), piece);
    const std::size_t at = piece.find('@');
    const bool may_be_login = at != kNowhere && (count > 0 || piece.find(':') < at);
    const bool assigns_secret = contains(piece, '=') && is_secret_name(piece.substr(0, piece.rfind('=')));
    return may_be_login || assigns_secret || holds_token(piece) ? Safe{} : Safe{piece};
  });
}

Json Sanitiser::harmless_parts(std::string_view file, const Json& value, std::string_view patterns,
                               const std::string& key) {
  Json kept;
  if (value.is_object()) {
    for (const auto& [name, member] : value.items()) {
      Json part = harmless_parts(file, member, patterns, key.empty() ? name : concat(key, ".", name));
      if (!part.is_null()) kept[name] = std::move(part);
    }
  } else if (value.is_array()) {
    for (const Json& element : value) {
      Json part = harmless_parts(concat(file, " ", std::to_string(kept.size())), element, patterns, key);
      // The rest of a list of arguments would mean something else.
      if (part.is_null()) return part;
      kept.push_back(std::move(part));
    }
  } else if (is_among(patterns, key)) {
    if (!value.is_string()) return value;
    if (const Safe text = harmless(concat(file, " ", key), text_at(value))) kept = *text;
  }
  return kept;
}

void Sanitiser::pass_variables(std::string_view patterns) {
  for (const auto& [name, value] : variables(patterns)) {
    if (const Safe text = harmless(name, value)) copy.variables[name] = *text;
  }
}

Safe Sanitiser::secret(std::string_view setting, const std::string& host, std::string_view value,
                       Login::Kind kind) {
  if (host.empty() || value.empty()) return std::nullopt;
  copy.logins.push_back({placeholder_from(concat("login ", setting)), host, std::string{value}, kind});
  return copy.logins.back().placeholder;
}

Safe Sanitiser::secret_or_reference(std::string_view setting, const std::string& host,
                                    std::string_view text) {
  std::string name;
  if (text.starts_with("${") && text.find_first_of(":-?}") == text.size() - 1) {
    name = text.substr(2, text.size() - 3);
    if (name.starts_with("env.")) name.erase(0, 4);
  }
  // A person has said what the sandbox has in that variable.
  if (contains(policy.passed_variables, name) ||
      std::ranges::count(policy.secrets, name, &Secret::variable) > 0)
    return std::string{text};
  Safe placeholder = secret(name.empty() ? setting : name, host, expanded(text).value_or(""));
  if (placeholder && !name.empty()) copy.variables[name] = *placeholder;
  return placeholder;
}

Safe Sanitiser::user_name(std::string_view setting, const std::string& host, std::string_view name,
                          std::string_view password) {
  constexpr std::size_t kLongestPlain = 16;
  constexpr std::size_t kShortestPassword = 4;
  const bool has_password =
      password.size() >= kShortestPassword && password != "x-oauth-basic" && password != name;
  if (name.empty() || (has_password && name.size() <= kLongestPlain &&
                       name.find_first_not_of(concat(kSmallLetters, "._-")) == kNowhere))
    return std::string{name};
  const bool is_token = !has_password || is_known_token(name);
  return secret(concat(setting, " user"), host, name,
                is_token ? Login::Kind::secret : Login::Kind::user_name);
}

Safe Sanitiser::user_and_password(std::string_view setting, const std::string& host, std::string_view both) {
  const std::size_t colon = both.find(':');
  const std::string_view password = colon == kNowhere ? "" : both.substr(colon + 1);
  Safe name = user_name(setting, host, both.substr(0, colon), password);
  if (!name || colon == kNowhere) return name;
  return concat(*name, ":", secret(setting, host, password).value_or(""));
}

void Sanitiser::add_authority(std::string_view file) {
  if (file.starts_with('/') || file.starts_with("~/"))
    copy.authorities.push_back(expand_home(file, policy.home));
}

void Sanitiser::add_registries(const std::string& tool, std::string_view text, bool is_default) {
  if (is_default && !text.empty()) own_defaults_.insert(tool);
  Strings& hosts = copy.registries[tool];
  for (const Url& url : urls_in(text)) {
    const Endpoint& endpoint = url.endpoint;
    const bool is_usual = (endpoint.port == 443 || endpoint.port == 80) && !endpoint.host.is_loopback();
    std::string host = is_usual ? endpoint.host.text() : endpoint.text();
    if (!contains(hosts, host)) hosts.push_back(std::move(host));
  }
}

}  // namespace blastwall::logins
