#pragma once

#include <functional>

#include "base/host.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "net/http.hpp"

namespace blastwall::kubernetes {

/// Who the client is to the API server.
struct Credentials {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
};

/// One context of the user's kubeconfig, or the account of the pod that this process is in.
struct Context {
  std::string name;  ///< For people.
  bool is_pods_own = false;
  std::string server;
  Endpoint endpoint;
  std::string path_prefix;
  bool has_tls = true;
  Host certified_host;
  std::string roots_pem;  ///< Empty for the system's.
  bool trusts_anyone = false;
  std::string proxy_url;
  std::string space = "default";  ///< The namespace.

  Credentials credentials;
  std::string token_file;  ///< Read for each request, since such tokens are replaced.
  Json plugin;             ///< The user's `exec`, with its command's path settled.
  std::vector<net::Field> impersonation;
  Strings files;  ///< All that it was read from.
  /// The plugin runs outside any wall, so it must use nothing that a sandbox can change.
  std::function<bool(const std::string& path)> sandbox_can_change;

  /// As kubectl: the files of KUBECONFIG, of which the first to name a thing wins, or else ~/.kube/config, or
  /// else the pod's account. An empty name means the current context. It connects to nothing.
  [[nodiscard]] static Result<Context> find(const std::string& home, const std::string& name);
};

/// A path from a variable, which may be relative.
[[nodiscard]] std::string path_from_caller(std::string_view path);
/// A text, or the spelling of a number or switch that YAML has taken for one. Otherwise empty.
[[nodiscard]] std::string word_of(const Json& value);

}  // namespace blastwall::kubernetes
