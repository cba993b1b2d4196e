#include "inspect/url.hpp"

#include <array>

#include "base/escaping.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

struct Scheme {
  std::string_view name;
  int port;
};

constexpr auto kSchemes = std::to_array<Scheme>(
    {{"http", 80},   {"https", 443}, {"ws", 80},     {"wss", 443},    {"ftp", 21},    {"ftps", 990},
     {"ssh", 22},    {"sftp", 22},   {"scp", 22},    {"git+ssh", 22}, {"git", 9418},  {"git+https", 443},
     {"rsync", 873}, {"telnet", 23}, {"tftp", 69},   {"smtp", 25},    {"smtps", 465}, {"imap", 143},
     {"imaps", 993}, {"ldap", 389},  {"ldaps", 636}, {"gopher", 70},  {"dict", 2628}});

int default_port(std::string_view scheme) {
  const auto found = std::ranges::find(kSchemes, scheme, &Scheme::name);
  return found == kSchemes.end() ? 0 : found->port;
}

/// Removes the scheme from `text` and returns it. Clients take any number of slashes after one they know.
std::string take_scheme(std::string_view& text) {
  const std::size_t colon = text.find_first_of(":/?#@[\\");
  if (colon == kNowhere || text[colon] != ':') return {};
  std::string scheme = lowercase(text.substr(0, colon));
  const std::string_view rest = text.substr(colon + 1);
  if (is_one_of(scheme, {"http", "https"}) || (default_port(scheme) != 0 && rest.starts_with('/'))) {
    text = rest.substr(std::min(rest.find_first_not_of("/\\"), rest.size()));
  } else if (rest.starts_with("//")) {
    text = rest.substr(2);
  } else {
    return {};
  }
  return scheme;
}

Connects host_and_port(std::string_view authority, int usual_port) {
  std::string_view host = authority.substr(authority.rfind('@') + 1);
  std::string_view port;
  const std::size_t bracket = host.starts_with('[') ? host.find(']') : kNowhere;
  const std::size_t colon = host.find(':');
  if (bracket != kNowhere && (bracket + 1 == host.size() || host[bracket + 1] == ':')) {
    port = host.substr(std::min(bracket + 2, host.size()));
    host = host.substr(1, bracket - 1);
  } else if (const bool bare_ipv6 =
                 colon != host.rfind(':') && host.find_first_not_of("0123456789abcdefABCDEF:.") == kNowhere;
             colon != kNowhere && !bare_ipv6) {
    port = host.substr(colon + 1);
    host = host.substr(0, colon);
  }
  const int number = port.empty() ? usual_port : port_in(port);
  if (Result<Host> parsed = parse_host(host)) return {std::move(parsed->name), number, {}};
  if (host.ends_with('.') && !host.ends_with("..")) host.remove_suffix(1);
  return {lowercase(host), number, {}};
}

}  // namespace

std::optional<Connects> connection_to(std::string_view url_or_authority, std::string_view via) {
  std::string_view text = trim(url_or_authority);
  const std::string start = lowercase(text.substr(0, 12));
  const bool is_inline =
      start == "about:blank" || (start.starts_with("data:") && text.find(',') != kNowhere &&
                                 text.substr(0, text.find('/')).find('@') == kNowhere);
  if (is_inline || path_of_file_url(text)) return std::nullopt;
  const int usual_port = default_port(take_scheme(text));
  if (text.starts_with("//")) text.remove_prefix(2);
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  Connects connects = host_and_port(authority, usual_port);
  // Some clients end the authority at a backslash, a blank or a second `@`; others read on.
  std::size_t doubt = authority.find_first_of("\\ \t\r\n");
  if (doubt == kNowhere && std::ranges::count(authority, '@') > 1) doubt = authority.rfind('@');
  if (doubt != kNowhere) {
    const std::string early = host_and_port(authority.substr(0, doubt), 0).host;
    // Before a second `@` may stand a password, which must not reach the audit.
    connects.host = concat("(", authority[doubt] == '@' ? "unclear" : early, " or ", connects.host, ")");
  }
  if (connects.host.empty()) return std::nullopt;
  connects.via = via;
  return connects;
}

std::optional<std::string> path_of_file_url(std::string_view url) {
  url = trim(url);
  if (lowercase(url.substr(0, 6)) != "file:/") return std::nullopt;
  url.remove_prefix(5);
  if (url.starts_with("//")) url.remove_prefix(std::min(url.find('/', 2), url.size()));
  return url.empty() ? "/" : percent_decoded(url.substr(0, url.find_first_of("?#")));
}

std::string file_url_of(std::string_view path) {
  return "file://" + percent_encoded(path, "/-._~!$&'()*+,;=:@");
}

}  // namespace blastwall
