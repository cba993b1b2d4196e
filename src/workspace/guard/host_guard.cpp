#include "workspace/guard/host_guard.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <cerrno>
#include <utility>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/scratch_folder.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kMagic = "blastwall-call 1\n";

std::string journal_path(const std::string& state_dir, const std::string& call_id) {
  return concat(state_dir, "/calls/", call_id);
}

/// Nothing if it is not whole, or from another release.
std::optional<Baseline> parse_journal(const std::string& content) {
  if (!content.starts_with(kMagic)) return std::nullopt;
  try {
    const Json stored = Json::from_cbor(content.begin() + kMagic.size(), content.end());
    auto baseline = stored.get<Baseline>();
    baseline.scratch = stored.value("scratch", "");
    baseline.has_mounts = stored.value("has_mounts", false);
    return baseline;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

/// Until it is locked, another call may take it for what a dead process left, and remove it.
Result<Fd> create_locked(const std::string& path) {
  while (true) {
    BW_TRY(Fd journal, open_file(path, O_RDWR | O_CREAT));
    struct stat status{};
    if (flock(journal.get(), LOCK_EX) == 0 && fstat(journal.get(), &status) == 0) {
      if (status.st_nlink > 0) return journal;
    } else if (errno != EINTR) {
      return fail(errno, "lock", path);
    }
  }
}

Sweep sweep_into(const Baseline& baseline, const std::string& state_dir, const std::string& name,
                 bool resumes = false) {
  SetAside set_aside{concat(state_dir, "/set-aside/", name)};
  if (resumes) set_aside.resume();
  return {baseline.run_id, sweep(baseline, set_aside), lifted_seals(baseline)};
}

Sweep sweep_call(const Baseline& baseline, const std::string& state_dir, const std::string& call_id,
                 bool resumes) {
  Sweep done = sweep_into(baseline, state_dir, call_id, resumes);
  if (!baseline.scratch.empty()) {
    static_cast<void>(remove_scratch_folder(baseline.scratch));
    static_cast<void>(remove_scratch_folder(concat(baseline.scratch, kPrivateFolderSuffix)));
  }
  // The journal has the only copy of what couldn't be put back.
  if (std::ranges::none_of(done.planted, &Planted::awaits_room))
    unlink(journal_path(state_dir, call_id).c_str());
  return done;
}

/// What a call that is still running has planted must not pass for the user's own.
void distrust_since(const Baseline& running, Baseline& baseline) {
  for (auto& [path, identity] : baseline.files) {
    const auto earlier = running.files.find(path);
    if (earlier != running.files.end() && earlier->second.empty() && !is_in_sealed_folder(running, path))
      identity.clear();
  }
  std::erase_if(baseline.saved, [&](const auto& entry) {
    const auto watched = baseline.files.find(entry.first);
    return contains(running.saved_folders, parent_path(entry.first)) ||
           (watched != baseline.files.end() && watched->second.empty());
  });
  for (const auto& [path, file] : running.saved) {
    if (is_within_any(path, baseline.write_roots)) baseline.saved[path] = file;
  }
  for (auto& [path, known] : baseline.git_settings) {
    const auto earlier = running.git_settings.find(path);
    if (earlier == running.git_settings.end()) continue;
    std::erase_if(known, [&](const std::string& setting) { return !contains(earlier->second, setting); });
  }
}

}  // namespace

Result<HostGuard> HostGuard::begin(const Policy& policy, Sealing sealing, const Strings& also_sealed,
                                   bool owns_scratch) {
  HostGuard guard;
  guard.state_dir_ = policy.state_dir;
  guard.call_id_ = new_uuid();
  const std::string folder = policy.state_dir + "/calls";
  BW_CHECK(make_folders(folder));
  std::vector<Baseline> running;
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string path = journal_path(policy.state_dir, entry.name);
    const auto journal = open_file(path, O_RDONLY);
    if (!journal) continue;
    const bool is_dead = flock(journal->get(), LOCK_EX | LOCK_NB) == 0;
    if (is_dead && !exists(path)) continue;  // Its call has just finished.
    const auto content = read_all(*journal, path, std::size_t{16} << 20);
    auto baseline = content ? parse_journal(*content) : std::nullopt;
    if (is_dead && baseline) {
      guard.recovered_.push_back(sweep_call(*baseline, policy.state_dir, entry.name, true));
    } else if (is_dead && content && (content->empty() || content->starts_with(kMagic))) {
      unlink(path.c_str());  // Its process died while it wrote this, before anything ran.
    }
    // A dead call's programs may still be dying.
    if (baseline) running.push_back(std::move(*baseline));
  }
  guard.baseline_ = take_baseline(policy, sealing, also_sealed);
  for (const Baseline& other : running) distrust_since(other, guard.baseline_);

  const std::string path = journal_path(policy.state_dir, guard.call_id_);
  BW_TRY(guard.journal_, create_locked(path));
  std::string content{kMagic};
  Json stored = guard.baseline_;
  stored["has_mounts"] = guard.baseline_.has_mounts;
  if (owns_scratch) stored["scratch"] = guard.baseline_.scratch = policy.scratch;
  Json::to_cbor(stored, content);
  if (!write_all(guard.journal_.get(), content)) {
    const int cause = errno;
    unlink(path.c_str());
    return fail(cause, "write", path);
  }
  return guard;
}

/// They close their descriptors, but a mapping holds the lock as well.
void HostGuard::share_with_children() {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, journal_.get(), 0);
  if (page != MAP_FAILED) mapping_.reset(page, [](void* mapped) { munmap(mapped, 1); });
}

/// What can't be set aside is found again at every look, and so is a lifted seal.
Sweep HostGuard::news_in(Sweep found) {
  if (std::exchange(reported_.planted, found.planted) == found.planted) found.planted.clear();
  std::erase_if(found.unsealed, [&](const std::string& path) { return contains(reported_.unsealed, path); });
  std::ranges::copy(found.unsealed, std::back_inserter(reported_.unsealed));
  return found;
}

Sweep HostGuard::sweep_meanwhile() { return news_in(sweep_into(baseline_, state_dir_, call_id_)); }

Sweep HostGuard::finish() { return news_in(sweep_call(baseline_, state_dir_, call_id_, false)); }

}  // namespace blastwall
