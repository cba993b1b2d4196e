#pragma once

#include <optional>

#include "gate/scope.hpp"

namespace blastwall {

/// The objection to touching what a person has hidden, or a file with the project's secrets.
[[nodiscard]] std::optional<Finding> check_secrets(const Scope& scope, const Touches& touches,
                                                   const std::string& path);
/// The objection to changing what the host would run, where no wall will judge the change.
[[nodiscard]] std::optional<Finding> check_host_use(const Scope& scope, const Touches& touches,
                                                    const std::string& path);

}  // namespace blastwall
