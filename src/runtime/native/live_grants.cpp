#include "runtime/native/live_grants.hpp"

#include <sched.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "policy/grants.hpp"
#include "policy/project_secrets.hpp"
#include "policy/settings.hpp"
#include "wall/enter/mounting.hpp"
#include "wall/enter/widening.hpp"

namespace blastwall::native {
namespace {

using wall::Mount;

std::vector<Mount> mounts_for(const Policy& policy, const wall::Spec& spec) {
  return wall::plan_file_view({policy, spec.counters, true, true, find_covers(policy)}, {}).mounts;
}

/// Nothing if a mount has gone as well.
std::optional<std::vector<Mount>> added_mounts(const Policy& before, const wall::Spec& spec) {
  std::vector<Mount> added = mounts_for(spec.policy, spec);
  for (const Mount& old : mounts_for(before, spec)) {
    const auto same = std::ranges::find_if(added, [&](const Mount& mount) {
      return mount.target == old.target && mount.kind == old.kind && mount.is_writable == old.is_writable;
    });
    if (same == added.end()) return std::nullopt;
    added.erase(same);
  }
  return added;
}

/// It must cover no other mount, and need no mask that a program could outrun. Landlock's rules are fixed, so
/// the file broker must make all changes to it, and no rule for a folder above may let a program make one.
bool can_come_late(const Mount& mount, const wall::Plan& plan, const std::vector<Cover>& covers) {
  const auto is_in_the_way = [&](const Mount& other) {
    const bool is_made_writable =
        other.target == mount.target && other.kind == Mount::Kind::host && !other.is_writable;
    return (is_within(other.target, mount.target) && !is_made_writable) ||
           (mount.is_writable && other.is_writable && !other.is_brokered &&
            is_within(mount.target, other.target));
  };
  const auto is_beneath = [&](const Cover& cover) { return is_within(cover.path, mount.target); };
  return mount.kind == Mount::Kind::host && mount.is_users && mount.source == mount.target &&
         (!mount.is_writable || (mount.is_kept && plan.filtering.traps_changes)) &&
         std::ranges::none_of(plan.view.mounts, is_in_the_way) && std::ranges::none_of(covers, is_beneath);
}

/// Copying a mount takes the right to mount, which a user has only in namespaces of a child's own.
bool copy_trees(wall::FileView& view, const wall::Identity& identity) {
  if (identity.is_spare) {
    const Result<Child> holder = Child::clone(CLONE_NEWUSER, [] {
      if (die_with_parent()) pause();
    });
    return holder && wall::prepare_identity(identity, view) &&
           wall::assign_identity(identity, holder->pid(), view);
  }
  for (Mount& mount : view.mounts) {
    SocketPair channel = make_channel();
    const Result<Child> copier = Child::clone(CLONE_NEWUSER | CLONE_NEWNS, [&] {
      if (wall::copy_host_tree(mount)) wall::send_message(channel.theirs.get(), {}, {mount.tree.get()});
    });
    channel.theirs.reset();
    Attachments attached;
    if (!copier || !wall::receive_message(channel.ours.get(), &attached)) return false;
    mount.tree = std::move(attached[0]);
  }
  return true;
}

bool mount_new_roots(Sandbox& sandbox, const wall::Spec& spec, const Policy& before, bool has_layers) {
  const Policy& policy = spec.policy;
  if (policy.read_roots == before.read_roots && policy.write_roots == before.write_roots) return true;
  if (!spec.has_namespaces || (has_layers && policy.write_roots != before.write_roots)) return false;
  auto added = added_mounts(before, spec);
  if (!added) return false;
  wall::FileView view{.mounts = std::move(*added)};
  view.mark_kept({.policy = policy, .counters = spec.counters, .kept_roots = policy.write_roots});
  wall::Plan& plan = *sandbox.plan;
  const std::vector<Cover> covers = find_covers(policy);
  return std::ranges::all_of(view.mounts,
                             [&](const Mount& mount) { return can_come_late(mount, plan, covers); }) &&
         copy_trees(view, plan.identity) && std::ranges::all_of(view.mounts, [&](Mount& mount) {
           return wall::order_widening(sandbox.channel.get(), plan, &mount);
         });
}

}  // namespace

bool widen_sandbox(Sandbox& sandbox, const wall::Spec& spec, const Policy& before, bool has_layers) {
  // The kernel holds the cap on processes, and lets nobody inside raise it.
  Caps caps = caps_in_force(spec.policy);
  caps.processes = sandbox.plan->caps.processes;
  sandbox.plan->caps = caps;
  return wall::order_widening(sandbox.channel.get(), *sandbox.plan, nullptr) &&
         mount_new_roots(sandbox, spec, before, has_layers) &&
         differ_only_in_rules(before, spec.policy,
                              {"read", "write", "publish", "secrets", "max_exec_seconds", "max_bytes_written",
                               "max_cost_usd", "max_memory"});
}

void pause_during(std::span<const wall::FileBroker* const> brokers, const std::function<void()>& work) {
  if (brokers.empty()) return work();
  brokers[0]->pause_during([&] { pause_during(brokers.subspan(1), work); });
}

Fd secrets_to_hand_over(const Policy& policy, const Policy& before) {
  std::string values;
  for (const Secret& secret : std::span{policy.secrets}.subspan(before.secrets.size())) {
    if (const std::string value = variable(secret.variable); !value.empty())
      values.append(concat(secret.variable, "=", value)).push_back('\0');
  }
  return memory_file(values).value_or(Fd{});
}

bool keep_secrets(const Fd& handed_over) {
  bool has_news = false;
  const std::string values = read_all(handed_over, "the secrets", kMaxCallBytes).value_or("");
  for (const std::string_view pair : split(values, '\0')) {
    const std::string name{pair.substr(0, pair.find('='))};
    const std::string value{pair.substr(name.size() + 1)};
    if (variable(name) == value) continue;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the threads that read variables are paused.
    setenv(name.c_str(), value.c_str(), 1);
    has_news = true;
  }
  return has_news;
}

bool has_all_secrets(const Policy& policy) {
  return std::ranges::none_of(policy.secrets, [&](const Secret& secret) {
    return variable(secret.variable).empty() && value_in_project(policy, secret.variable).empty();
  });
}

const char* note_on_renewal(bool has_calls, bool has_overlay) {
  if (!has_calls) return kNoteOnNewSandbox;
  return has_overlay ? "that needs a new sandbox, which the run gets once its running calls have ended; its "
                       "background processes end then"
                     : "that needs a new sandbox, which the run's next call gets; the running calls finish "
                       "in the old one, and its background processes end with them";
}

}  // namespace blastwall::native
