#include "net/roots.hpp"

#include <array>
#include <cstdlib>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace blastwall::net {
namespace {

constexpr std::size_t kLargestBundle = std::size_t{8} << 20;
constexpr std::string_view kNodesVariable = "NODE_EXTRA_CA_CERTS";
constexpr auto kSystemBundles =
    std::to_array<const char*>({"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"});
constexpr auto kVariables = std::to_array<const char*>(
    {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
     "PIP_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE"});

Result<std::string> certificates_in(const std::string& path) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  BW_TRY(const std::string text, read_file(path, kLargestBundle));
  std::string certificates;
  for (std::size_t begin = 0; (begin = text.find(kBegin, begin)) != std::string::npos;) {
    const std::size_t end = text.find("-----", begin + kBegin.size());
    if (end == std::string::npos) break;
    if (text.compare(end, kEnd.size(), kEnd) == 0)
      certificates.append(text, begin, end + kEnd.size() - begin) += '\n';
    begin = end;
  }
  return certificates;
}

}  // namespace

Result<Roots> users_roots(const Strings& more_files) {
  const auto* found = std::ranges::find_if(kSystemBundles, [](const char* path) { return exists(path); });
  const std::string system = found == kSystemBundles.end() ? "" : resolve_path(*found);
  Roots roots;
  Strings in_all;
  Strings in_added;
  for (const char* name : kVariables) {
    const char* value = std::getenv(name);
    const bool is_named = value != nullptr && *value != '\0' && !is_folder(value);
    const bool is_first = name == kVariables[0];
    const std::string path = is_named ? value : system;
    const std::string place = path.starts_with('/') ? resolve_path(path) : path;
    const bool goes_in_all = (is_named || is_first) && !path.empty() && !contains(in_all, place);
    const bool goes_in_added =
        is_named && (place != system || name == kNodesVariable) && !contains(in_added, place);
    if (!goes_in_all && !goes_in_added) continue;
    const Result<std::string> certificates = certificates_in(path);
    // A stale variable of one client must not stop the others.
    if (!certificates && is_first)
      return fail(concat(certificates.error().message, "; correct or unset ", name));
    if (goes_in_all) roots.all += certificates.value_or("");
    if (goes_in_added) roots.added += certificates.value_or("");
    in_all.push_back(place);
    if (goes_in_added) in_added.push_back(place);
  }
  for (const std::string& path : more_files) {
    if (resolve_path(path) == system || contains(in_added, resolve_path(path))) continue;
    const std::string certificates = certificates_in(path).value_or("");
    roots.all += certificates;
    roots.added += certificates;
    in_added.push_back(resolve_path(path));
  }
  return roots;
}

}  // namespace blastwall::net
