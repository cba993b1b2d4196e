#include "runtime/native/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <cerrno>

#include "base/files.hpp"

namespace blastwall::native {
namespace {

// The installed headers may be older than the running kernel.
struct Ruleset {
  std::uint64_t handled_files;
  std::uint64_t handled_network;
  std::uint64_t scopes;
};
constexpr std::uint64_t kRightsOfVersion2 = (1U << 14U) - 1;
constexpr std::uint64_t kTruncate = 1U << 14U;           // Version 3.
constexpr std::uint64_t kConnectToOutsider = 1U << 16U;  // Version 9: to a Unix socket made outside.
constexpr std::uint64_t kScopeSocketsAndSignals = 3;     // Version 6.

constexpr std::uint64_t kRead =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t kWriteFile = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr std::uint64_t kWriteFolder = kRightsOfVersion2 | kTruncate;

std::uint64_t rights_of(const Mount& mount) {
  if (mount.kind == Mount::Kind::pin || !mount.is_writable) return 0;
  // A socket that is granted by its own name may be used; one that merely lies in a granted folder may not.
  return mount.is_folder ? kWriteFolder : kWriteFile | kConnectToOutsider;
}

bool allow(const Fd& rules, const char* path, std::uint64_t rights) {
  const Fd place = open_without_links(AT_FDCWD, path, O_PATH);
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = place.get()};
  return place && syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

}  // namespace

int landlock_version() noexcept {
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return version < 0 ? 0 : static_cast<int>(version);
}

Fd landlock_rules(const FileView& view) noexcept {
  const int version = landlock_version();
  if (version < kLandlockNeeded) {
    errno = EOPNOTSUPP;
    return {};
  }
  const Ruleset ruleset{.handled_files = kRightsOfVersion2 | (version >= 3 ? kTruncate : 0) |
                                         (version >= kLandlockForSockets ? kConnectToOutsider : 0),
                        .handled_network = 0,
                        .scopes = version >= 6 ? kScopeSocketsAndSignals : 0};
  Fd rules{syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0)};
  if (!rules || !allow(rules, "/", kRead)) return {};
  for (const Mount& mount : view.mounts) {
    const std::uint64_t rights = rights_of(mount) & ruleset.handled_files;
    if (rights != 0 && !allow(rules, mount.target.c_str(), rights)) return {};
  }
  return rules;
}

bool enforce_landlock(const Fd& rules) noexcept {
  return syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

}  // namespace blastwall::native
