#include "runtime/native/sandbox_proxy.hpp"

#include "base/path.hpp"
#include "wall/plan/private_folder.hpp"
#include "wall/plan/proxy_settings.hpp"

namespace blastwall::native {
namespace {

std::string proxy_folder_of(const wall::Spec& spec) {
  return concat(spec.has_namespaces ? "" : wall::PrivateFolder::path_for(spec.policy), kProxyFolder);
}

}  // namespace

Result<std::unique_ptr<ProxyProcess>> start_proxy(wall::Plan& plan, const Launch& launch,
                                                  const wall::Spec& spec, wall::ViewOptions& options) {
  BW_TRY(std::unique_ptr<ProxyProcess> proxy, ProxyProcess::start_for_wall(launch, spec, plan.proxy_ports));
  if (proxy->trust().all_roots.empty() && !spec.policy.has_proxy()) return proxy;
  for (auto& [name, text] : proxy_files(proxy->trust(), proxy_folder_of(spec))) {
    options.made_files.push_back(
        {wall::Node::Kind::file, join_path(kProxyFolder, name), std::move(text), 0644});
    // Remove the certificates that an earlier sandbox's proxy left here.
    if (!spec.has_namespaces) unlink(join_path(proxy_folder_of(spec), name).c_str());
  }
  return proxy;
}

void add_network_variables(const wall::Spec& spec, Strings& environment) {
  Redirection redirection = Redirection::by_tcp_alone;
  if (spec.has_namespaces)
    redirection =
        spec.policy.has_proxy() && !wall::can_have_broker(true) ? Redirection::none : Redirection::whole;
  add_proxy_variables(spec.policy, proxy_folder_of(spec), redirection, environment);
}

}  // namespace blastwall::native
