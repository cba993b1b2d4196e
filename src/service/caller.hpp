#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/error.hpp"

// Who asks the service for something, and what they may have.
namespace blastwall::service {

/// Ordered from the weakest.
enum class Role { nobody, run, tenant, server_operator };
inline constexpr std::array<std::string_view, 4> kRoleNames{"nobody", "run", "tenant", "operator"};
constexpr std::string_view name_of(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

struct Caller {
  Role role = Role::nobody;
  std::string tenant;
  std::string run_id;     ///< Only for a run's token.
  bool is_local = false;  ///< The user of `blastwall ui`, who is an operator that starts nothing.

  [[nodiscard]] bool sees(std::string_view run, std::string_view its_tenant) const {
    if (role == Role::run) return run == run_id;
    return role == Role::server_operator || (role == Role::tenant && its_tenant == tenant);
  }
};

}  // namespace blastwall::service
