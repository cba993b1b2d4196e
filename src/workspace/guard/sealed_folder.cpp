#include "workspace/guard/sealed_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <climits>
#include <thread>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

/// Longer than a tick of the clock that stamps files.
constexpr std::chrono::milliseconds kFileClockTick{20};

/// A link to the folder.
std::string mark_of(const Policy& policy) { return concat(policy.state_dir, "/sealed-1/", policy.run_id); }

}  // namespace

Result<> seal_folder(const Policy& policy, const std::string& folder) {
  // A folder that seems to be younger than a call counts as replaced.
  if (mkdir(folder.c_str(), ACCESSPERMS) == 0) std::this_thread::sleep_for(kFileClockTick);
  const std::string mark = mark_of(policy);
  BW_CHECK(make_folders(std::string{parent_path(mark)}));
  if (symlink(folder.c_str(), mark.c_str()) != 0 && errno != EEXIST) return fail(errno, "write", mark);
  return {};
}

std::string sealed_folder(const Policy& policy) {
  std::string folder(PATH_MAX, '\0');
  folder.resize(std::max<ssize_t>(readlink(mark_of(policy).c_str(), folder.data(), folder.size()), 0));
  return is_folder(folder) && resolve_path(folder) == folder ? folder : "";
}

void forget_sealed_folder(const Policy& policy) { unlink(mark_of(policy).c_str()); }

AgentFolders::AgentFolders(const Policy& policy) : state_dir_{policy.state_dir} {
  if (policy.workspace == policy.home || !is_within_any(policy.workspace, policy.write_roots)) return;
  for (const std::string_view name : {".claude", ".codex", ".cursor", ".gemini"}) {
    // Claude Code makes its folder unasked. The others' are made for those who use that agent.
    hold(join_path(policy.workspace, name), name == ".claude" || is_folder(join_path(policy.home, name)));
  }
  // Another holder may have made one just now.
  if (!paths_.empty()) std::this_thread::sleep_for(kFileClockTick);
}

AgentFolders::~AgentFolders() {
  for (std::size_t index = 0; index < paths_.size(); ++index) {
    flock(locks_[index].get(), LOCK_UN);
    if (flock(locks_[index].get(), LOCK_EX | LOCK_NB) == 0 && unlink(loan_of(paths_[index]).c_str()) == 0)
      rmdir(paths_[index].c_str());
  }
}

/// A folder that can't be held is not sealed, so what appears in it is set aside.
void AgentFolders::hold(const std::string& folder, bool may_make) {
  constexpr int kMostTries = 3;  // Its last holder may be removing it.
  for (int tries = 0; tries < kMostTries; ++tries, std::this_thread::sleep_for(kFileClockTick)) {
    const std::string loan = loan_of(folder);
    if (may_make && mkdir(folder.c_str(), ACCESSPERMS) == 0 && make_folders(std::string{parent_path(loan)}))
        [[maybe_unused]]
      const int linked = symlink(folder.c_str(), loan.c_str());
    auto lock = open_file(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!lock) return;
    struct stat status{};
    if (flock(lock->get(), LOCK_SH | LOCK_NB) != 0 || fstat(lock->get(), &status) != 0 ||
        status.st_nlink == 0)
      continue;
    paths_.push_back(folder);
    locks_.push_back(std::move(*lock));
    return;
  }
}

/// A link to a folder that was made only to be sealed.
std::string AgentFolders::loan_of(const std::string& folder) const {
  return concat(state_dir_, "/sealed-1/made-", sha256_hex(folder));
}

}  // namespace blastwall
