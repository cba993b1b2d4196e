#include "runtime/native/windows_drives.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/path.hpp"

namespace blastwall::native {
namespace {

bool is_on_windows_drive(const std::string& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 && status.f_type == V9FS_MAGIC;
}

}  // namespace

bool writes_to_windows_drive(const Policy& policy) {
  return std::ranges::any_of(policy.write_roots, is_on_windows_drive);
}

Result<> check_reads_of_windows_drives(const Policy& policy, bool has_namespaces) {
  for (const std::string& root : policy.read_roots) {
    if (is_within_any(root, policy.write_roots) || !is_on_windows_drive(root)) continue;
    const bool hides = std::ranges::any_of(policy.hidden, [&](const std::string& path) {
      return is_within(path, root) && !is_within_any(path, policy.write_roots);
    });
    if (hides || !has_namespaces) {
      return nothing_run(concat(printable(root), " is on a Windows drive, where ",
                                hides ? "a hidden path could be read under another spelling"
                                      : "Landlock alone can't grant it"),
                         "Copy it to the Linux file system, and grant that");
    }
  }
  return {};
}

}  // namespace blastwall::native
