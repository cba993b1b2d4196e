#include "policy/logins.hpp"

namespace blastwall {

void add_logins(Policy& policy) { policy.login_hosts.clear(); }

}  // namespace blastwall
