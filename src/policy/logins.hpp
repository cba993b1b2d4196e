#pragma once

#include "policy/policy.hpp"

namespace blastwall {

/// Sets the policy's `login_hosts` from its allowed hosts. It is called again after a person allows more.
void add_logins(Policy& policy);

}  // namespace blastwall
