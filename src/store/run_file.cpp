#include "store/run_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "policy/policy_json.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kMagic = "blastwall-run 1\n";
constexpr std::string_view kSharedMagic = "blastwall-run 2\n";

std::string_view magic_of(Reach reach) { return reach == Reach::shared ? kSharedMagic : kMagic; }

// The file's first bytes serve as locks, which the kernel releases if their holder dies.
constexpr off_t kAdmissionLock = 0;
constexpr off_t kBusyLock = 1;
constexpr off_t kExclusionLock = 2;
constexpr off_t kSpendingLock = 3;
constexpr off_t kGrantLock = 4;
constexpr std::size_t kLargestRunFile = std::size_t{16} << 20;

constexpr std::chrono::seconds kPatienceWithSpendingLock{5};
/// A bit of the count of bytes, beyond any cap.
constexpr std::uint64_t kSuspended = std::uint64_t{1} << 62;

Spending spending_in(const Counters& used) {
  return {used.exec_micros, used.bytes_written & ~kSuspended, used.cost_micros};
}

Usage counted_usage(const Counters& used) {
  const auto [time, bytes, cost] = spending_in(used);
  return {used.tool_calls, static_cast<double>(time) / kMillion, bytes, static_cast<double>(cost) / kMillion};
}

bool lock(const Fd& file, off_t byte, short type) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  while (fcntl(file.get(), F_OFD_SETLKW, &range) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

/// Takes one policy from the start of the bytes. It is no object if they don't start with a whole one.
Json take_policy(std::string_view& bytes) {
  // Most runs have had no grant, and a stream is slow.
  if (Json only = Json::from_cbor(bytes, true, false); only.is_object()) {
    bytes.remove_prefix(bytes.size());
    return only;
  }
  std::istringstream stream{std::string{bytes}};
  Json first = Json::from_cbor(stream, false, false);
  if (first.is_object()) bytes.remove_prefix(static_cast<std::size_t>(stream.tellg()));
  return first;
}

}  // namespace

/// The policy follows as CBOR, which keeps paths that aren't UTF-8. Each grant appends the whole policy anew.
struct RunFile::Header {
  std::array<char, kMagic.size()> magic{};
  std::array<char, 28> created_at{};
  Lifetime lifetime = Lifetime::lasting;
  Counters counters;
  std::array<std::atomic<std::uint64_t>, 3> agreed{};  ///< Only a shared run's file has this.
};

std::size_t RunFile::header_size(Reach reach) {
  return reach == Reach::shared ? sizeof(Header) : offsetof(Header, agreed);
}

std::optional<Cap> cap_passed(const Caps& caps, const Counters& used, const Charge& charge) {
  if (used.tool_calls >= caps.tool_calls) return Cap::tool_calls;
  if (used.exec_micros >= caps.exec_micros) return Cap::exec_seconds;
  if (used.bytes_written + charge.bytes > caps.bytes_written) return Cap::bytes_written;
  if (used.cost_micros + charge.cost_micros > caps.cost_micros) return Cap::cost_usd;
  return std::nullopt;
}

RunFile::RunFile(std::string path, Fd file, Header* header, Json policy, Reach reach)
    : path_{std::move(path)}, file_{std::move(file)}, header_{header}, reach_{reach} {
  policy_ = &policies_.emplace_back(std::move(policy));
}

RunFile::~RunFile() { munmap(header_, sizeof(Header)); }

Result<std::unique_ptr<RunFile>> RunFile::map(std::string path, Fd file, Json policy, std::size_t size,
                                              Reach reach) {
  void* memory = mmap(nullptr, sizeof(Header), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return fail(errno, "map", path);
  std::unique_ptr<RunFile> run{
      new RunFile{std::move(path), std::move(file), static_cast<Header*>(memory), std::move(policy), reach}};
  run->known_size_ = run->first_size_ = static_cast<off_t>(size);
  return run;
}

std::string RunFile::folder(const std::string& state_dir, Reach reach, Lifetime lifetime) {
  if (reach == Reach::shared) return state_dir + "/shared-runs";
  return state_dir + (lifetime == Lifetime::lasting ? "/runs" : "/single-runs");
}

RunFile::Glance RunFile::glance(const std::string& state_dir, const std::string& id, Reach reach) {
  const auto file = open_file(concat(folder(state_dir, reach), "/", id), O_RDONLY);
  Header header;
  struct stat status{};
  const auto size = static_cast<ssize_t>(header_size(reach));
  if (!file || read(file->get(), &header, size) != size || fstat(file->get(), &status) != 0) return {};
  const Counters& used = header.counters;
  return {.is_open = header.lifetime == Lifetime::lasting && used.status == Status::running,
          .has_unsent = spending_in(used) != Spending{header.agreed[0], header.agreed[1], header.agreed[2]},
          .usage = counted_usage(used),
          .active_at = timestamp_of(status)};
}

std::string RunFile::content_of(const Json& policy, const std::string& created_at, Lifetime lifetime,
                                Reach reach) {
  Header header{.lifetime = lifetime};
  magic_of(reach).copy(header.magic.data(), header.magic.size());
  created_at.copy(header.created_at.data(), header.created_at.size() - 1);
  std::string content(header_size(reach), '\0');
  std::memcpy(content.data(), &header, offsetof(Header, counters));
  Json::to_cbor(policy, content);
  return content;
}

Result<std::unique_ptr<RunFile>> RunFile::create(const Policy& policy, Lifetime lifetime, Reach reach) {
  const std::string path = join_path(folder(policy.state_dir, reach, lifetime), policy.run_id);
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  BW_TRY(Fd file, open_file(path, O_RDWR | O_CREAT | O_EXCL));
  Json stored = policy_to_json(policy);
  const std::string content = content_of(stored, timestamp_now(), lifetime, reach);
  // A one-call run is busy for all its life: one that is idle has lost its process.
  const bool is_lasting = lifetime == Lifetime::lasting;
  if ((!is_lasting && !lock(file, kBusyLock, F_RDLCK)) || !write_all(file.get(), content) ||
      (is_lasting && fsync(file.get()) != 0)) {
    const int cause = errno;
    unlink(path.c_str());
    return fail(cause, "write", path);
  }
  return map(path, std::move(file), std::move(stored), content.size(), reach);
}

/// Several processes may do this at once, so the file gets its name only when it is whole.
Result<std::unique_ptr<RunFile>> RunFile::adopt(const Policy& policy, const std::string& created_at) {
  const std::string path = join_path(folder(policy.state_dir, Reach::shared), policy.run_id);
  const std::string draft = concat(path, ".", new_uuid());
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  BW_TRY(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  const bool is_there = write_all(file.get(), content_of(policy_to_json(policy), created_at,
                                                         Lifetime::lasting, Reach::shared)) &&
                        fsync(file.get()) == 0 && (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int cause = errno;
  unlink(draft.c_str());
  if (!is_there) return fail(cause, "write", path);
  return open(policy.state_dir, policy.run_id, Reach::shared);
}

Result<std::unique_ptr<RunFile>> RunFile::open(const std::string& state_dir, const std::string& id,
                                               Reach reach) {
  std::string path = concat(folder(state_dir, reach), "/", id);
  auto found = open_file(path, O_RDWR);
  if (!found && found.error().error_number() == ENOENT && reach == Reach::local)
    found = open_file(path = concat(folder(state_dir, reach, Lifetime::one_call), "/", id), O_RDWR);
  BW_TRY(Fd file, std::move(found));
  BW_TRY(const std::string content, read_all(file, path, kLargestRunFile));
  const auto damaged = [&] { return fail(path + " is damaged, or from a later release; start a new run"); };
  if (content.size() <= header_size(reach) || !content.starts_with(magic_of(reach))) return damaged();
  std::string_view rest = std::string_view{content}.substr(header_size(reach));
  Json policy = take_policy(rest);
  if (!policy.is_object()) return damaged();
  BW_TRY(auto run, map(path, std::move(file), std::move(policy), content.size() - rest.size(), reach));
  if (!rest.empty()) BW_CHECK(run->catch_up());
  if (static_cast<std::size_t>(run->counters().status.load()) >= kStatusNames.size()) return damaged();
  return run;
}

Result<> RunFile::catch_up() {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) return fail(errno, "read", path_);
  if (status.st_size <= known_size_) return {};
  const std::scoped_lock other_threads{reading_};
  std::string added(std::clamp<off_t>(status.st_size - known_size_, 0, kLargestRunFile), '\0');
  const ssize_t size = pread(file_.get(), added.data(), added.size(), known_size_);
  if (size < 0) return fail(errno, "read", path_);
  std::string_view rest{added.data(), static_cast<std::size_t>(size)};
  // What is not whole is still being written, or its writer has died.
  for (Json next = take_policy(rest); next.is_object(); next = take_policy(rest))
    policy_ = &policies_.emplace_back(std::move(next));
  known_size_ += size - std::ssize(rest);
  return {};
}

Result<> RunFile::add_policy(Json policy) {
  BW_TRY(const Fd turn, open_file("/proc/self/fd/" + std::to_string(file_.get()), O_RDWR));
  if (!lock(turn, kGrantLock, F_WRLCK)) return fail(errno, "lock", path_);
  const Result<> added = catch_up().and_then([&]() -> Result<> {
    if (grants_in(policy) <= grants_in(*policy_)) return {};
    policy.erase(kAchievedIsolation);
    std::string bytes;
    Json::to_cbor(policy, bytes);
    if (known_size_ + bytes.size() > kLargestRunFile)
      return fail("the run has had too many grants; start a new run");
    if (ftruncate(turn.get(), known_size_) != 0 || lseek(turn.get(), 0, SEEK_END) < 0 ||
        !write_all(turn.get(), bytes) || fsync(turn.get()) != 0)
      return fail(errno, "write", path_);
    return catch_up();
  });
  lock(turn, kGrantLock, F_UNLCK);  // A fork may have a copy of the descriptor.
  return added;
}

Counters& RunFile::counters() const { return header_->counters; }
Lifetime RunFile::lifetime() const { return header_->lifetime; }

std::string RunFile::id() const { return std::string{file_name(path_)}; }

RunRecord RunFile::record() const {
  const Counters& used = counters();
  Json policy = *policy_;
  if (const auto wall = used.wall()) policy[kAchievedIsolation] = name_of(*wall);
  struct stat file{};
  const bool is_dated = lifetime() == Lifetime::lasting && fstat(file_.get(), &file) == 0;
  return {.id = id(),
          .status = used.status,
          .created_at = {header_->created_at.data(), header_->created_at.size() - 1},
          .policy = std::move(policy),
          .usage = counted_usage(used),
          .active_at = is_dated ? timestamp_of(file) : ""};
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
  // A prune takes the file's time for the run's last use, and a write to the mapping may not move it.
  const std::time_t now = std::time(nullptr);
  if (lifetime() == Lifetime::lasting && std::exchange(touched_at_, now) != now)
    futimens(file_.get(), nullptr);
  return passed;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the mapped file.
bool RunFile::close(Status status) {
  Status running = Status::running;
  // Even an exchange that fails counts as a write, and would move the file's time.
  if (counters().status != running || !counters().status.compare_exchange_strong(running, status))
    return false;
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

Spending RunFile::agreed() const { return {header_->agreed[0], header_->agreed[1], header_->agreed[2]}; }

Spending RunFile::unsent() const {
  const Spending sent = agreed();
  const Spending own = spending_in(counters());
  return {own[0] - sent[0], own[1] - sent[1], own[2] - sent[2]};
}

// NOLINTBEGIN(readability-make-member-function-const): they change the mapped file.
Result<> RunFile::exchange_spending(const std::function<Result<Spending>(const Spending&)>& send) {
  // A description of its own, so that the lock holds against this process's other threads too.
  BW_TRY(const Fd turn, open_file("/proc/self/fd/" + std::to_string(file_.get()), O_RDWR));
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kSpendingLock, .l_len = 1};
  for (const auto deadline = Clock::now() + kPatienceWithSpendingLock;
       fcntl(turn.get(), F_OFD_SETLK, &range) != 0;) {
    if (Clock::now() > deadline)
      return fail("another process of this run still waits for the PostgreSQL database, or is stopped");
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  const Spending sent = unsent();
  const Result<Spending> totals = send(sent);
  const std::array own{&counters().exec_micros, &counters().bytes_written, &counters().cost_micros};
  // Programs go on spending meanwhile, so the counters gain only what other replicas have spent.
  for (std::size_t index = 0; totals && index < own.size(); ++index) {
    const std::uint64_t total = (*totals)[index];
    *own[index] += total - header_->agreed[index].exchange(total) - sent[index];
  }
  lock(turn, kSpendingLock, F_UNLCK);  // A fork may have a copy of the descriptor.
  return totals.map([](const Spending&) {});
}

void RunFile::suspend(bool is_suspended) {
  if (is_suspended) {
    counters().bytes_written |= kSuspended;
  } else {
    counters().bytes_written &= ~kSuspended;
  }
}
// NOLINTEND(readability-make-member-function-const)

bool RunFile::is_suspended() const { return (counters().bytes_written & kSuspended) != 0; }

}  // namespace blastwall
