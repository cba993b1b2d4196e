#include "store/run_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <cstring>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/policy_json.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kMagic = "blastwall-run 1\n";

// The file's first bytes serve as locks, which the kernel releases if their holder dies.
constexpr off_t kAdmissionLock = 0;
constexpr off_t kBusyLock = 1;
constexpr off_t kExclusionLock = 2;

bool lock(const Fd& file, off_t byte, short type) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  while (fcntl(file.get(), F_OFD_SETLKW, &range) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

/// The policy follows as CBOR, which keeps paths that aren't UTF-8.
struct RunFile::Header {
  std::array<char, kMagic.size()> magic{};
  std::array<char, 28> created_at{};
  Lifetime lifetime = Lifetime::lasting;
  Counters counters;
};

std::optional<Cap> cap_passed(const Caps& caps, const Counters& used, const Charge& charge) {
  if (used.tool_calls >= caps.tool_calls) return Cap::tool_calls;
  if (used.exec_micros >= caps.exec_micros) return Cap::exec_seconds;
  if (used.bytes_written + charge.bytes > caps.bytes_written) return Cap::bytes_written;
  if (used.cost_micros + charge.cost_micros > caps.cost_micros) return Cap::cost_usd;
  return std::nullopt;
}

RunFile::RunFile(std::string path, Fd file, Header* header, Json policy)
    : path_{std::move(path)}, file_{std::move(file)}, header_{header}, policy_(std::move(policy)) {}

RunFile::~RunFile() { munmap(header_, sizeof(Header)); }

Result<std::unique_ptr<RunFile>> RunFile::map(std::string path, Fd file, Json policy) {
  void* memory = mmap(nullptr, sizeof(Header), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return fail(errno, "map", path);
  return std::unique_ptr<RunFile>{
      new RunFile{std::move(path), std::move(file), static_cast<Header*>(memory), std::move(policy)}};
}

Result<std::unique_ptr<RunFile>> RunFile::create(const Policy& policy, Lifetime lifetime) {
  const std::string path = concat(policy.state_dir, "/runs/", policy.run_id);
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  BW_TRY(Fd file, open_file(path, O_RDWR | O_CREAT | O_EXCL));
  Header header{.lifetime = lifetime};
  kMagic.copy(header.magic.data(), header.magic.size());
  timestamp_now().copy(header.created_at.data(), header.created_at.size() - 1);
  std::string content(sizeof header, '\0');
  std::memcpy(content.data(), &header, offsetof(Header, counters));
  Json stored = policy_to_json(policy);
  Json::to_cbor(stored, content);
  // A one-call run is busy for all its life: one that is idle has lost its process.
  const bool is_lasting = lifetime == Lifetime::lasting;
  if ((!is_lasting && !lock(file, kBusyLock, F_RDLCK)) || !write_all(file.get(), content) ||
      (is_lasting && fsync(file.get()) != 0)) {
    const int cause = errno;
    unlink(path.c_str());
    return fail(cause, "write", path);
  }
  return map(path, std::move(file), std::move(stored));
}

Result<std::unique_ptr<RunFile>> RunFile::open(const std::string& state_dir, const std::string& id) {
  const std::string path = concat(state_dir, "/runs/", id);
  BW_TRY(Fd file, open_file(path, O_RDWR));
  BW_TRY(const std::string content, read_all(file, path, std::size_t{16} << 20));
  const auto damaged = [&] { return fail(path + " is damaged, or from a later release; start a new run"); };
  if (content.size() <= sizeof(Header) || !content.starts_with(kMagic)) return damaged();
  Json policy = Json::from_cbor(content.begin() + sizeof(Header), content.end(), true, false);
  if (!policy.is_object()) return damaged();
  BW_TRY(auto run, map(path, std::move(file), std::move(policy)));
  if (static_cast<std::size_t>(run->counters().status.load()) >= kStatusNames.size()) return damaged();
  return run;
}

Counters& RunFile::counters() const { return header_->counters; }
Lifetime RunFile::lifetime() const { return header_->lifetime; }

RunRecord RunFile::record() const {
  const Counters& used = counters();
  Json policy = policy_;
  if (used.isolation != Isolation::automatic)
    policy[kAchievedIsolation] = kIsolationNames.at(static_cast<std::size_t>(used.isolation.load()));
  return {.id = std::string{file_name(path_)},
          .status = used.status,
          .created_at = {header_->created_at.data(), header_->created_at.size() - 1},
          .policy = std::move(policy),
          .usage = {used.tool_calls, static_cast<double>(used.exec_micros) / kMillion, used.bytes_written,
                    static_cast<double>(used.cost_micros) / kMillion}};
}

Result<std::optional<Cap>> RunFile::admit(const Caps* caps, const Charge& charge) {
  const std::scoped_lock other_threads{admission_};
  if (!lock(file_, kAdmissionLock, F_WRLCK)) return fail(errno, "lock", path_);
  const std::optional<Cap> passed = caps != nullptr ? cap_passed(*caps, counters(), charge) : std::nullopt;
  if (!passed) {
    counters().tool_calls += 1;
    counters().bytes_written += charge.bytes;
    counters().cost_micros += charge.cost_micros;
  }
  lock(file_, kAdmissionLock, F_UNLCK);
  return passed;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the mapped file.
bool RunFile::close(Status status) {
  Status running = Status::running;
  if (!counters().status.compare_exchange_strong(running, status)) return false;
  if (lifetime() == Lifetime::lasting) msync(header_, sizeof(Header), MS_SYNC);
  return true;
}

Result<Fd> RunFile::mark_busy() const {
  // Through /proc, because another process may have archived the run and removed its name.
  BW_TRY(Fd mark, open_file("/proc/self/fd/" + std::to_string(file_.get()), O_RDONLY));
  if (!lock(mark, kBusyLock, F_RDLCK)) return fail(errno, "lock", path_);
  return mark;
}

Result<Fd> RunFile::exclude_calls() const {
  // This lock is held only in turn, so a second commit waits here and doesn't take the first for a call.
  BW_TRY(Fd mark, open_file("/proc/self/fd/" + std::to_string(file_.get()), O_RDWR));
  if (!lock(mark, kExclusionLock, F_WRLCK)) return fail(errno, "lock", path_);
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kBusyLock, .l_len = 1};
  if (fcntl(mark.get(), F_OFD_SETLK, &range) != 0)
    return fail("a call of this run is still running; wait for it, or end it");
  return mark;
}

bool RunFile::is_busy() const {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kBusyLock, .l_len = 1};
  return fcntl(file_.get(), F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

void RunFile::remove() const { unlink(path_.c_str()); }

}  // namespace blastwall
