#include "wall/enter/failures.hpp"

#include <cerrno>

namespace blastwall::wall {

bool is_refusal(int error) {
  return contains(std::array{EPERM, EACCES, ENOSPC, ENOSYS, EINVAL, EUSERS}, error);
}

tl::unexpected<Failure> with_remedy(const Failure& cause, Fault fault) {
  const char* remedy = cause.error_number() == ELOOP
                           ? "A link has taken its place since the run began; start a new run"
                           : "`blastwall doctor` says what this host lacks";
  return nothing_run(cause.message, remedy, fault);
}

tl::unexpected<Failure> no_wall(const Message& failed, const FileView& view, const std::string& cwd) {
  constexpr auto kSteps = std::to_array<std::string_view>(
      {"copy the mount of", "take the sandbox's user id", "make a network", "mount the sandbox's root",
       "create", "mount", "enter the sandbox's root", "enter the folder", "set up the standard streams",
       "limit processes", "drop privileges", "apply Landlock", "start the watchdog", "start a process",
       "load the seccomp filter", "protect a path", "place the code", "open the proxy's ports"});
  static_assert(kSteps.size() == static_cast<std::size_t>(Step::proxy_ports) + 1);
  const auto index = static_cast<std::size_t>(failed.detail);
  const Mount* mount = index < view.mounts.size() ? &view.mounts[index] : nullptr;
  std::string subject = "for the sandbox";
  if (failed.step == Step::host_mount && mount != nullptr) subject = mount->source;
  if (failed.step == Step::mount && mount != nullptr) subject = mount->target;
  if (failed.step == Step::node && index < view.nodes.size()) subject = view.nodes[index].path;
  if (failed.step == Step::working_folder) subject = cwd;

  const auto mounts = [&](Mount::Kind kind) {
    return failed.step == Step::mount && mount != nullptr && mount->kind == kind;
  };
  // AppArmor allows making namespaces and forbids using them. A container's masks over /proc forbid a new
  // one.
  const bool lacks_namespaces = contains(std::array{Step::network, Step::root, Step::enter}, failed.step) ||
                                mounts(Mount::Kind::proc) ||
                                (failed.step == Step::host_mount && failed.value == EPERM);
  Fault fault = lacks_namespaces && is_refusal(failed.value) ? Fault::no_namespaces : Fault::no_wall;
  if (mounts(Mount::Kind::overlay)) fault = Fault::no_overlay;
  if (mounts(Mount::Kind::overlay)) subject.insert(0, "an overlay on ");
  return with_remedy(fail(failed.value, kSteps.at(static_cast<std::size_t>(failed.step)), subject).value(),
                     fault);
}

}  // namespace blastwall::wall
