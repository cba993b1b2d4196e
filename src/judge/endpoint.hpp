#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "policy/policy.hpp"

namespace blastwall::judge {

enum class Provider { anthropic, openai, gemini };

/// Where the judge's questions go.
struct Endpoint {
  Provider provider = Provider::openai;
  std::string url;  ///< Whole: with the API's path.
  std::string model;
  std::string key;  ///< Empty if none is sent.
  bool is_local = false;
};

/// Checks the judge's settings in a policy that is being issued. If the judge is on, it freezes the provider
/// and the model into it, and adds a notice if the judge can't work. The failure names the setting.
[[nodiscard]] Result<> resolve_settings(Policy& policy);

/// The key is never stored, so it comes from this process's variables. Fails if one is needed and missing.
[[nodiscard]] Result<Endpoint> endpoint_of(const JudgeModel& settings);

}  // namespace blastwall::judge
