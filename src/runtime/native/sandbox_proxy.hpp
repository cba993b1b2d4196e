#pragma once

#include "runtime/proxy_process.hpp"
#include "wall/plan/plan.hpp"

// How a native sandbox is joined to its proxy.
namespace blastwall::native {

/// Adds the ports to the plan, and the files that programs need to the view.
[[nodiscard]] Result<std::unique_ptr<ProxyProcess>> start_proxy(wall::Plan& plan, const Launch& launch,
                                                                const wall::Spec& spec,
                                                                wall::ViewOptions& options);
void add_network_variables(const wall::Spec& spec, Strings& environment);

}  // namespace blastwall::native
