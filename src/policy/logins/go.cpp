#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall::logins {

void copy_go(Sanitiser& sanitiser) {
  constexpr std::string_view kHarmless =
      "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOVCS GO111MODULE GOEXPERIMENT GOAMD64 "
      "GOARM64";
  // The sandbox has the variables of these names already.
  constexpr std::string_view kHarmlessInFile = "GOFLAGS GOTOOLCHAIN GOOS GOARCH CGO_ENABLED";
  const std::string named = variable("GOENV");
  std::map<std::string, std::string> in_force;
  for (const auto& [name, value] :
       read_assignments(sanitiser.read(named.empty() ? sanitiser.in_config("go/env") : named))) {
    const bool is_wanted = is_among(kHarmless, name) || is_among(kHarmlessInFile, name);
    if (const Safe safe = is_wanted ? sanitiser.harmless("go " + name, value) : Safe{})
      sanitiser.copy.files[".config/go/env"] += concat(name, "=", *safe, "\n");
    in_force[name] = value;
  }
  sanitiser.pass_variables(kHarmless);
  for (const auto& [name, value] : sanitiser.variables(kHarmless)) in_force[name] = value;

  sanitiser.add_registries("go", in_force["GOPROXY"], true);
  const std::string& sums = in_force["GOSUMDB"];
  if (sums != "off" && in_force["GONOSUMDB"] != "*") {
    const std::string name = sums.empty() ? "sum.golang.org" : sums.substr(0, sums.find_first_of("+ "));
    sanitiser.add_registries("go", contains(sums, ' ') ? sums : "https://" + name);
  }
  // Private modules come straight from their hosts.
  for (const std::string_view pattern :
       split(in_force[in_force["GONOPROXY"].empty() ? "GOPRIVATE" : "GONOPROXY"], ',')) {
    const std::string_view host = pattern.substr(0, pattern.find('/'));
    if (contains(host, '.') && !contains(host, '*')) sanitiser.add_registries("go", concat("https://", host));
  }
}

}  // namespace blastwall::logins
