#include <cerrno>
#include <cstdlib>

#include "base/path.hpp"
#include "runtime/firecracker/microvm.hpp"
#include "runtime/firecracker/programs.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/registry.hpp"

namespace blastwall::firecracker {
namespace {

using State = Capability::State;

constexpr std::uint64_t kMostVcpus = 32;
/// What a guest's kernel takes, roughly.
constexpr std::uint64_t kKernelMib = 64;
constexpr std::uint64_t kMostMib = std::uint64_t{1} << 24U;

Result<> check_size(const Tuning& tuning) {
  if (tuning.vm_vcpus < 1 || tuning.vm_vcpus > kMostVcpus)
    return fail("a microVM has 1 to 32 vCPUs; change BLASTWALL_VM_VCPUS");
  if (tuning.vm_mem_mb <= kKernelMib || tuning.vm_mem_mb > kMostMib)
    return fail("a microVM has more than 64 MiB of memory, and at most 16 TiB; change BLASTWALL_VM_MEM_MB");
  return {};
}

Result<Image> image_for(const Policy& policy) {
  BW_TRY(Image image, open_image(policy.state_dir, policy.image));
  // The state folder is hidden from a sandbox wherever it is.
  if (policy.image.starts_with('/') && is_within_any(image.folder, policy.write_roots))
    return fail(concat("the image ", image.name, " is where the sandbox can write; move it elsewhere"));
  return image;
}

/// The device is not opened: only Firecracker does that.
Capability probe_kvm() {
  const char* named = getenv("BLASTWALL_KVM_DEVICE");
  const char* device = named == nullptr || *named == '\0' ? "/dev/kvm" : named;
  if (access(device, R_OK | W_OK) == 0) return {"kvm", State::enforced, device};
  const int cause = errno;
  return {"kvm", State::missing, fail(cause, "use", device).value().message,
          cause == ENOENT ? "turn virtualisation on, nested if this host is itself a VM"
                          : "join the group that owns it, usually kvm"};
}

Capability probe_jailer(const Policy& policy, const std::string& firecracker) {
  const Result<Jailer> jailer = find_jailer(policy, firecracker);
  if (!jailer) return {"jailer", State::missing, jailer.error().message};
  if (!jailer->path.empty()) return {"jailer", State::enforced, jailer->path};
  return {"jailer", State::weakened,
          jailer->why_not + ", so Firecracker runs as you, under its own seccomp filter alone",
          "run as root, with the jailer of the same release beside Firecracker"};
}

Capability probe_image(const Policy& policy) {
  const Result<Image> image = image_for(policy);
  if (!image) return {"image", State::missing, image.error().message};
  return {"image", State::enforced,
          concat(image->name, ", Linux ", image->kernel_release,
                 image->is_python_only ? "; only Python can be run" : "; all its programs can be run")};
}

class Firecracker final : public machines::Backend {
 public:
  machines::Traits traits(const Policy& policy) const override {
    return {.runtime = RuntimeName::firecracker,
            .copies_files = true,
            .lasts = !policy.switches.vm_per_call,
            .room_for_files = left_of(std::min(policy.tuning.vm_mem_mb, kMostMib), kKernelMib) << 19U,
            .remedy_for_room = "a microVM keeps them in half of its memory, so raise BLASTWALL_VM_MEM_MB"};
  }

  Result<std::unique_ptr<machines::Machine>> start(const machines::Order& order) const override {
    BW_TRY(const std::string firecracker, find_firecracker(order.policy));
    BW_TRY(const Jailer jailer, find_jailer(order.policy, firecracker));
    BW_CHECK(check_size(order.policy.tuning));
    BW_TRY(const Image image, image_for(order.policy));
    return boot({firecracker, jailer.path, image}, order);
  }

  std::vector<Capability> probe(const Policy& policy) const override {
    const Result<std::string> firecracker = find_firecracker(policy);
    std::vector<Capability> found{
        firecracker ? Capability{"firecracker", State::enforced, *firecracker}
                    : Capability{"firecracker", State::missing, firecracker.error().message},
        probe_kvm(), probe_image(policy)};
    if (firecracker) found.push_back(probe_jailer(policy, *firecracker));
    const Result<> sized = check_size(policy.tuning);
    found.push_back(
        sized ? Capability{"size", State::enforced,
                           concat(std::to_string(policy.tuning.vm_mem_mb), " MiB, of which files may take ",
                                  std::to_string(traits(policy).room_for_files >> 20U),
                                  "; vCPUs: ", std::to_string(policy.tuning.vm_vcpus))}
              : Capability{"size", State::missing, sized.error().message});
    return found;
  }
};

}  // namespace

const Runtime& runtime() {
  static const Firecracker backend;
  static const machines::MachineRuntime instance{backend};
  return instance;
}

}  // namespace blastwall::firecracker
