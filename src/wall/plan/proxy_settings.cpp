#include "wall/plan/proxy_settings.hpp"

#include "base/path.hpp"
#include "wall/plan/java_trust.hpp"

namespace blastwall {
namespace {

constexpr const char* kAllRoots = "roots.pem";
constexpr const char* kAddedRoots = "added-roots.pem";
constexpr const char* kWgetSettings = "wgetrc";
constexpr const char* kJavaRoots = "roots.jks";
constexpr const char* kNodeScript = "fetch-proxy.cjs";

// all_proxy names the HTTP side too: Python's httpx fails on a SOCKS URL unless an extra package is there.
constexpr std::string_view kProxyVariables = "http_proxy https_proxy all_proxy";
constexpr std::string_view kRootsVariables =
    "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO AWS_CA_BUNDLE "
    "DENO_CERT HTTPLIB2_CA_CERTS NIX_SSL_CERT_FILE npm_config_cafile NPM_CONFIG_CAFILE";

constexpr const char* kNodeScriptText =
#include "fetch_proxy.inc"
    ;

}  // namespace

std::vector<NamedText> proxy_files(Trust trust, const std::string& folder) {
  // Java keeps its own roots unless the proxy has an authority, which is among the added ones.
  std::string for_java = trust.added_roots.empty() ? "" : java_trust_store(trust.all_roots);
  return {{kJavaRoots, std::move(for_java)},
          {kAllRoots, std::move(trust.all_roots)},
          {kAddedRoots, std::move(trust.added_roots)},
          {kNodeScript, kNodeScriptText},
          {kWgetSettings, concat("ca_certificate = ", join_path(folder, kAllRoots), "\n")}};
}

void add_proxy_variables(const Policy& policy, const std::string& folder, Redirection redirection,
                         Strings& environment) {
  const auto take = [&](std::string_view name) {
    const std::string start = concat(name, "=");
    const auto found =
        std::ranges::find_if(environment, [&](const std::string& entry) { return entry.starts_with(start); });
    if (found == environment.end()) return std::string{};
    std::string value = found->substr(start.size());
    environment.erase(found);
    return value;
  };
  const auto set = [&](std::string_view name, std::string_view value) {
    take(name);
    environment.push_back(concat(name, "=", value));
  };
  for (const Secret& secret : policy.secrets) set(secret.variable, placeholder_of(policy, secret.variable));
  if (redirection == Redirection::by_tcp_alone) {
    set("RES_OPTIONS", "use-vc ndots:15");
    set("LOCALDOMAIN", ".");
  }
  if (!policy.has_proxy()) return;

  const std::string url = "http://127.0.0.1:" + std::to_string(proxy_ports_of(policy)[0].port);
  for (const std::string_view name : split(kProxyVariables, ' ')) {
    set(name, url);
    set(uppercase(name), url);
  }
  for (const char* name : {"no_proxy", "NO_PROXY"}) set(name, "localhost,127.0.0.1,0.0.0.0,::1");
  const auto set_roots = [&](std::string_view name, const char* file) {
    if (opens_tls(policy) || !contains(policy.passed_variables, name)) set(name, join_path(folder, file));
  };
  for (const std::string_view name : split(kRootsVariables, ' ')) set_roots(name, kAllRoots);
  set_roots("NODE_EXTRA_CA_CERTS", kAddedRoots);
  set_roots("SYSTEM_WGETRC", kWgetSettings);
  if (opens_tls(policy))
    set("JAVA_TOOL_OPTIONS", trim(concat("\"-Djavax.net.ssl.trustStore=", join_path(folder, kJavaRoots),
                                         "\" ", take("JAVA_TOOL_OPTIONS"))));
  if (redirection != Redirection::none) return;
  set("NODE_USE_ENV_PROXY", "1");
  set("NODE_OPTIONS",
      trim(concat("--require \"", join_path(folder, kNodeScript), "\" ", take("NODE_OPTIONS"))));
}

}  // namespace blastwall
