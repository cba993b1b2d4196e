#pragma once

#include <string>
#include <utility>
#include <vector>

#include "policy/gateway.hpp"

// How a sandbox's programs learn of the proxy.
namespace blastwall {

/// Where a sandbox has the files below, unless it shares the host's view.
inline constexpr const char* kProxyFolder = "/etc/blastwall";

/// Whether a program that knows of no proxy is led to it.
enum class Redirection {
  none,
  by_tcp_alone,  ///< With no namespaces there is no UDP, not even for names.
  whole,
};

using NamedText = std::pair<std::string, std::string>;

/// The names and contents of the files that the variables refer to.
[[nodiscard]] std::vector<NamedText> proxy_files(Trust trust, const std::string& folder);
/// Sets, in a list of NAME=value, the proxy's variables and the secrets' placeholders.
void add_proxy_variables(const Policy& policy, const std::string& folder, Redirection redirection,
                         Strings& environment);

}  // namespace blastwall
