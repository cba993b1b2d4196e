#include "wall/enter/start.hpp"

#include <sched.h>

#include <cerrno>

#include "wall/enter/failures.hpp"
#include "wall/enter/landlock.hpp"
#include "wall/plan/cache_lease.hpp"
#include "wall/plan/shared_host.hpp"

namespace blastwall::wall {
namespace {

/// Init makes its network itself.
constexpr unsigned long kNamespaces =
    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

Result<InitProcess> clone_init(Plan& plan, const std::function<void(int)>& become_init) {
  BW_CHECK(prepare_identity(plan.identity, plan.view));
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child init, Child::clone(plan.has_namespaces ? kNamespaces : 0, [&] {
           channel.ours.reset();
           become_init(channel.theirs.get());
         }));
  if (plan.has_namespaces) BW_CHECK(assign_identity(plan.identity, init.pid(), plan.view));
  if (plan.view.caches) plan.view.caches->fill();
  send_message(channel.ours.get(), {Message::Kind::go});
  for (Mount& mount : plan.view.mounts) mount.tree.reset();
  if (plan.view.caches) plan.view.caches->tidy_up();
  return InitProcess{std::move(init), std::move(channel.ours)};
}

}  // namespace

Result<InitProcess> start_init(Plan& plan, const Spec& spec, ViewOptions options, Aside<HostSurvey>& survey,
                               const PrivateFolder* private_folder,
                               const std::function<void(int)>& become_init) {
  if (private_folder != nullptr) options.private_folder = PrivateFolder::path_for(spec.policy);
  Failure last;
  for (const Identity& identity :
       plan.has_namespaces ? identities_for(spec.policy) : std::vector{Identity{plan.uid, plan.gid}}) {
    plan.identity = identity;
    options.is_host_root = plan.has_namespaces && identity.host_uid == 0;
    options.caches = CacheLease::take(spec, identity, options.tools_without_users_cache);
    plan.view = plan_file_view(spec, options, survey.get());
    if (!plan.has_namespaces) plan.view = as_grants(std::move(plan.view), options.private_folder);
    plan.view.mark_kept(spec);
    if (private_folder != nullptr) BW_CHECK(PrivateFolder::create_nodes(plan.view, identity));
    if (!plan.has_namespaces) {
      auto rules = landlock_grants(plan);
      if (!rules) return with_remedy(rules.error());
      plan.landlock = std::move(*rules);
    }
    auto init = clone_init(plan, become_init);
    if (init) return init;
    last = init.error();
  }
  return with_remedy(
      last, plan.has_namespaces && is_refusal(last.error_number()) ? Fault::no_namespaces : Fault::no_wall);
}

}  // namespace blastwall::wall
