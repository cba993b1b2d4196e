#include "policy/devices.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/files.hpp"
#include "base/globbing.hpp"
#include "base/path.hpp"
#include "policy/toolchains.hpp"

namespace blastwall {
namespace {

// Each table is a list with spaces between its entries.

/// Nodes for computing and rendering. Those named `card` are left out, because they also show the screen.
constexpr std::string_view kGpuNodes =
    "/dev/dri/renderD* /dev/nvidia[0-9]* /dev/nvidiactl /dev/nvidia-uvm* /dev/nvidia-modeset "
    "/dev/nvidia-caps/* /dev/kfd /dev/accel/* /dev/dxg";

/// What their libraries read. /proc/driver is in every sandbox already.
constexpr std::string_view kReadForGpus =
    "/sys/class/drm /sys/class/accel /sys/class/kfd /sys/devices/virtual/kfd /sys/bus/pci/devices "
    "/sys/module/nvidia* /sys/module/amdgpu /sys/devices/system/node /sys/devices/system/memory "
    "/etc/OpenCL /etc/vulkan /etc/glvnd";

/// These reach the host's memory, disks, kernel, keys, screen or input. They go by the kernel's own name for
/// a node or by its class, so that a node under another name is known too.
constexpr std::string_view kRefusedNames =
    "mem kmem port kmsg kvm mshv vhost-* vsock vmci vbox* vfio* iommu console tty[0-9]* ptmx uinput uhid "
    "snapshot nvram userfaultfd udmabuf loop-control device-mapper control btrfs-control zfs autofs cuse "
    "ublk-control watchdog* rfkill mcelog sev* sgx_provision vga_arbiter ipmi* mei* tpm* rtc*";
constexpr std::string_view kRefusedClasses =
    "vc input hidraw graphics msr cpuid nvme* scsi_generic scsi_tape bsg mtd ubi dax raw uio vfio* usbmon "
    "macvtap ublk-char";

Strings matching(std::string_view patterns) {
  Strings paths;
  for (const std::string_view pattern : split(patterns, ' ')) {
    std::ranges::move(paths_matching(std::string{pattern}), std::back_inserter(paths));
  }
  return paths;
}

std::string in_sysfs(dev_t number) {
  return concat("/sys/dev/char/", std::to_string(major(number)), ":", std::to_string(minor(number)));
}

/// These numbers are fixed, and /sys may not describe them.
bool is_memory_or_terminal(dev_t number) {
  constexpr unsigned kMemory = 1;
  constexpr unsigned kFirstTerminal = 128;
  constexpr unsigned kLastTerminal = 143;
  constexpr std::array<unsigned, 5> kHarmlessMemory{3, 5, 7, 8, 9};  // null, zero, full, random and urandom
  return major(number) == kMemory ? !contains(kHarmlessMemory, minor(number))
                                  : major(number) >= kFirstTerminal && major(number) <= kLastTerminal;
}

bool opens_host(const std::string& path, dev_t number) {
  const std::string described = resolve_path(in_sysfs(number));
  const std::vector<std::string_view> names = split(kRefusedNames, ' ');
  return is_memory_or_terminal(number) || matches_any(names, file_name(path)) ||
         matches_any(names, file_name(described)) ||
         matches_any(split(kRefusedClasses, ' '), file_name(resolve_path(described + "/subsystem")));
}

void add_readable(const std::string& requested, Policy& policy) {
  const std::string path = resolve_with_aliases(requested, policy);
  if (exists(path) && !is_within_any(path, policy.system_roots)) policy.system_roots.push_back(path);
}

Result<> add_node(const std::string& path, const Given& given, Policy& policy) {
  const auto status = path.starts_with("/dev/") ? link_status(path) : std::nullopt;
  const auto refuse = [&](std::string_view why) { return fail(concat(given.origin, ": ", path, why)); };
  if (status && S_ISBLK(status->st_mode))
    return refuse(" is a disk, through which a sandbox could reach any file; grant a folder with --write");
  if (!status || !S_ISCHR(status->st_mode))
    return refuse(" is no device of this host; name one in /dev, or `gpu`");
  if (opens_host(path, status->st_rdev))
    return refuse(" would open the host itself to the sandbox, so no option passes it; use it outside");
  constexpr mode_t kGroupUse = S_IRGRP | S_IWGRP;
  const bool is_roots_alone =
      (status->st_mode & S_IROTH) == 0 && ((status->st_mode & kGroupUse) == 0 || status->st_gid == 0);
  if (geteuid() == 0 && is_roots_alone && policy.isolation != Isolation::landlock)
    return refuse(
        " is for root alone, and root's sandbox is not root on the host; give it a group, as with "
        "`chgrp video` and `chmod g+rw`");
  if (geteuid() != 0 && faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0)
    return refuse(" is closed to you; join its group, and log in again");
  if (!contains(policy.devices, path)) policy.devices.push_back(path);
  return {};
}

Result<> add_gpus(const Given& given, Policy& policy) {
  const Strings nodes = matching(kGpuNodes);
  if (nodes.empty()) return fail(given.origin + ": this host has no GPU in /dev; load its driver first");
  // A host may have one that the user may use and one that they may not.
  Result<> last;
  bool has_any = false;
  for (const std::string& node : nodes) {
    last = add_node(node, given, policy);
    has_any |= last.has_value();
    if (const auto status = last ? link_status(node) : std::nullopt) {
      add_readable(in_sysfs(status->st_rdev) + "/device", policy);
      add_readable(in_sysfs(status->st_rdev), policy);
    }
  }
  for (const std::string& path : matching(kReadForGpus)) add_readable(path, policy);
  // NVIDIA's nodes are not described in /sys.
  for (const std::string& path : matching("/sys/bus/pci/drivers/nvidia/*:*"))
    add_readable(resolve_path(path), policy);
  return has_any ? Result<>{} : last;
}

}  // namespace

Result<> grant_devices(const std::vector<Given>& wanted, Policy& policy) {
  for (const Given& given : wanted) {
    if (given.text.empty()) return fail(given.origin + ": the name is empty");
    if (lowercase(given.text) == "gpu") {
      BW_CHECK(add_gpus(given, policy));
      continue;
    }
    const std::string path = resolve_with_aliases(join_path("/dev", given.text), policy);
    for (const FolderEntry& entry :
         path.starts_with("/dev/") ? list_folder(path) : std::vector<FolderEntry>{}) {
      if (!entry.is_link && !entry.is_folder) BW_CHECK(add_node(join_path(path, entry.name), given, policy));
    }
    const auto is_beneath = [&](const std::string& node) { return is_within(node, path); };
    if (!path.starts_with("/dev/") || std::ranges::none_of(policy.devices, is_beneath))
      BW_CHECK(add_node(path, given, policy));
  }
  return {};
}

}  // namespace blastwall
