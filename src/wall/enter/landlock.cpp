#include "wall/enter/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "policy/settings.hpp"

namespace blastwall::wall {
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
constexpr std::uint64_t kConnectByTcp = 2;               // Version 4.
constexpr std::uint64_t kScopeSocketsAndSignals = 3;     // Version 6.

constexpr std::uint64_t kRead =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t kWriteFile = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr std::uint64_t kWriteFolder = kRightsOfVersion2 | kTruncate;

std::uint64_t handled_rights(const Plan& plan) {
  const int version = plan.filtering.landlock_version;
  return kRightsOfVersion2 | (version >= 3 ? kTruncate : 0) |
         (version >= kLandlockForSockets ? kConnectToOutsider : 0);
}

std::uint64_t write_rights(const Mount& mount, bool is_folder) {
  if (mount.kind == Mount::Kind::bind || mount.is_scaffold || !mount.is_writable) return 0;
  // A socket's name holds nothing that could be lost, and only its owner can bind it.
  if (mount.is_brokered) return is_folder ? LANDLOCK_ACCESS_FS_MAKE_SOCK : 0;
  // A socket that is granted by its own name may be used; one that merely lies in a granted folder may not.
  return is_folder ? kWriteFolder : kWriteFile | (mount.is_folder ? 0 : kConnectToOutsider);
}

Fd new_rules(const Plan& plan) {
  const int version = plan.filtering.landlock_version;
  if (version < (plan.has_namespaces ? kLandlockNeeded : kLandlockAlone)) {
    errno = EOPNOTSUPP;
    return {};
  }
  const Ruleset ruleset{.handled_files = handled_rights(plan),
                        .handled_network = version >= 4 && !plan.has_namespaces ? kConnectByTcp : 0,
                        .scopes = version >= kLandlockForSignals ? kScopeSocketsAndSignals : 0};
  return Fd{syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0)};
}

bool allow(const Fd& rules, int place, std::uint64_t rights) {
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = place};
  return syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool allow(const Fd& rules, const char* path, std::uint64_t rights) {
  const Fd place = open_without_links(AT_FDCWD, path, O_PATH);
  return place && allow(rules, place.get(), rights);
}

/// A right holds for all that is beneath its folder. So a folder with a secret in it gets only the right to
/// be listed, and each of its other entries is granted by itself.
Result<> grant(const Fd& rules, Plan& plan, const Mount& mount, const std::string& path, bool is_folder) {
  const auto is_exception = [&](const Mount& other) {
    return other.target != mount.target && is_within(other.target, path) &&
           (other.kind == Mount::Kind::mask || (mount.is_writable && !other.is_writable));
  };
  bool is_whole = true;
  for (const Mount& other : plan.view.mounts) {
    if (is_exception(other) && other.target == path) return {};
    is_whole &= !is_exception(other);
  }
  const std::uint64_t rights =
      (is_folder ? kRead : kRead & ~LANDLOCK_ACCESS_FS_READ_DIR) | write_rights(mount, is_folder);
  const bool is_granted =
      allow(rules, path.c_str(),
            is_whole || !is_folder ? rights & handled_rights(plan) : LANDLOCK_ACCESS_FS_READ_DIR);
  if (!is_granted && path == mount.target) return fail(errno, "grant", path);
  if (is_granted) {
    Grant& listed = plan.grants[path];
    listed.reads_files |= is_whole || !is_folder;
    listed.writes |= (is_whole || !is_folder) && (rights & LANDLOCK_ACCESS_FS_WRITE_FILE) != 0;
  }
  for (const FolderEntry& entry : is_whole ? std::vector<FolderEntry>{} : list_folder(path)) {
    if (!entry.is_link) BW_CHECK(grant(rules, plan, mount, join_path(path, entry.name), entry.is_folder));
  }
  return {};
}

}  // namespace

int landlock_version() {
  const long version =
      std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), 0L);
  const std::string pretended = variable("BLASTWALL_LANDLOCK_VERSION");
  return static_cast<int>(
      pretended.empty() ? version : std::min<long>(version, static_cast<long>(number_after(pretended, ""))));
}

Result<Fd> landlock_grants(Plan& plan) {
  Fd rules = new_rules(plan);
  if (!rules) return fail(errno, "apply Landlock", "for the sandbox");
  for (const Mount& mount : plan.view.mounts) {
    if (mount.kind != Mount::Kind::mask) BW_CHECK(grant(rules, plan, mount, mount.target, mount.is_folder));
  }
  return rules;
}

Fd landlock_rules(const Plan& plan) noexcept {
  if (plan.lacks_landlock) return Fd{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  Fd rules = new_rules(plan);
  if (!rules || !allow(rules, "/", kRead)) return {};
  for (const Mount& mount : plan.view.mounts) {
    const std::uint64_t rights = write_rights(mount, mount.is_folder) & handled_rights(plan);
    if (rights != 0 && !allow(rules, mount.target.c_str(), rights)) return {};
  }
  return rules;
}

void allow_reopening_terminal(const Fd& rules) noexcept {
  for (int stream = 0; stream < 3; ++stream) {
    if (isatty(stream)) allow(rules, stream, LANDLOCK_ACCESS_FS_READ_FILE | kWriteFile);
  }
}

bool enforce_landlock(const Fd& rules) noexcept {
  return syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

}  // namespace blastwall::wall
