#include "wall/caps/watchdog.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

#include "base/proc_reading.hpp"

namespace blastwall::wall {
namespace {

using std::chrono::microseconds;

constexpr microseconds kShortestPause{2'000};
constexpr microseconds kLongestPause{25'000};
constexpr microseconds kPauseWhenCounting{5'000};
/// While other programs free shared memory, a memfd or a System V segment can go unseen for this long.
constexpr microseconds kLongestTrust{250'000};
constexpr std::uint64_t kFastestBytesPerMicro = 4'000;
/// Processes that have done nothing for this long are sampled only as often as the caps need.
constexpr microseconds kRestBeforeDozing{1'000'000};
constexpr microseconds kLongestDoze{2'000'000};
constexpr microseconds kBeat{200'000};
constexpr std::uint64_t kBytesPerMicroOfCore = 2'000;
constexpr std::uint64_t kMicrosOfCorePerTask = 100;
constexpr int kPausePerWork = 10;  // The watchdog takes at most a tenth of a core.
constexpr std::uint64_t kBytesPerInode = 1024;
/// No agent waits longer for a command, so what lasts longer is a server, and is charged only while it works.
constexpr std::chrono::minutes kLongestWait{10};
constexpr microseconds kCpuTick{10'000};
constexpr microseconds kMostUnchargedWork{1'000'000};
/// Reading and removing dirty a few pages too.
constexpr std::uint64_t kRoomForTidying = std::uint64_t{256} << 10;
constexpr std::uint64_t kRecountsPerCap = 4;
constexpr std::array kCpuTimeFields{14, 15, 16, 17};
constexpr int kThreadsField = 20;
constexpr int kResidentField = 24;

std::uint64_t pages(std::uint64_t count) { return count * static_cast<std::uint64_t>(getpagesize()); }

/// Of the whole host: a cheap upper bound on what the sandbox can have added.
std::uint64_t host_shared_bytes() {
  struct sysinfo system{};
  return sysinfo(&system) == 0 ? std::uint64_t{system.sharedram} * system.mem_unit : 0;
}

/// The kernel gives only the low 16 bits.
std::uint16_t tasks_on_host() {
  struct sysinfo system{};
  return sysinfo(&system) == 0 ? system.procs : 0;
}

std::uint64_t count_cores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

/// At most a nap from now. All sandboxes wake on the same beats, which costs far less than waking in turn.
Clock::time_point end_of_nap(microseconds nap) {
  const auto end = Clock::now() + nap;
  return nap < kBeat ? end : end - end.time_since_epoch() % kBeat;
}

std::uint64_t bytes_written_by_reaped() {
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  return static_cast<std::uint64_t>(reaped.ru_oublock) * 512;
}

/// A process whose first thread has exited shows no memory and no descriptors. Its other threads do.
Fd living_thread(const Fd& process) {
  const Fd threads = open_folder_at(process, "task");
  Fd living;
  for_each_entry(threads, [&](const char* id) {
    if (living) return;
    std::array<char, 1024> buffer;
    Fd thread = open_folder_at(threads, id);
    if (stat_field(read_at(thread, "stat", buffer), kResidentField) > 0) living = std::move(thread);
  });
  return living;
}

}  // namespace

Watchdog::Watchdog(const Plan& plan, ProcessList& processes) noexcept
    : caps_{plan.caps},
      counters_{plan.counters},
      writes_{*plan.writes},
      processes_{processes},
      has_namespaces_{plan.has_namespaces},
      is_strict_{plan.is_strict},
      spares_servers_{plan.lasts && !is_strict_},
      counts_processes_{plan.identity.host_uid == 0 || !plan.has_namespaces},
      most_tasks_{plan.caps.processes + (plan.lasts ? 2 : 0)},
      reaped_bytes_at_start_{bytes_written_by_reaped()},
      disk_growth_{plan.view},
      own_files_at_start_{own_files_bytes()},
      host_shared_at_start_{host_shared_bytes()},
      charged_until_{Clock::now()},
      due_{charged_until_ + kShortestPause},
      trusts_estimate_until_{charged_until_ + kLongestTrust},
      charged_at_start_{writes_.charged},
      bytes_for_tidying_{!is_strict_ && counters_.bytes_written > caps_.bytes_written &&
                                 counters_.bytes_written < kNoCap
                             ? counters_.bytes_written + kRoomForTidying
                             : 0} {
  writes_.earlier = left_of(charged_at_start_, writes_.file_growth);
}

void Watchdog::set_open_calls(std::size_t count) noexcept {
  charge_time();
  if (std::exchange(open_calls_, count) < count) timed_since_ = charged_until_;
  due_ = std::min(due_, Clock::now() + kShortestPause);
  doze_.reset();
  worked_at_ = charged_until_;
}

/// What the private folders in memory hold.
std::uint64_t Watchdog::own_files_bytes() const noexcept {
  struct statfs root{};
  if (!has_namespaces_ || statfs("/", &root) != 0) return 0;
  return (root.f_blocks - root.f_bfree) * root.f_bsize + (root.f_files - root.f_ffree) * kBytesPerInode;
}

int Watchdog::millis_until_due() const noexcept {
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(due_ - Clock::now());
  return static_cast<int>(std::max<std::int64_t>(wait.count(), 0));
}

/// Visits each process but init, with its folder in /proc and its `stat`.
template <class Visit>
void Watchdog::for_each_process(const Visit& visit) const noexcept {
  for (const pid_t id : processes_.list()) {
    std::array<char, 1024> buffer;
    Fd process = processes_.folder_of(id);
    std::string_view stat = read_at(process, "stat", buffer);
    if (stat_field(stat, kResidentField) == 0 && stat_field(stat, kThreadsField) > 1) {
      if (Fd thread = living_thread(process)) {
        process = std::move(thread);
        stat = read_at(process, "stat", buffer);
      }
    }
    visit(process, stat);
  }
}

Watchdog::Sample Watchdog::sample_processes() const noexcept {
  Sample sample;
  for_each_process([&](const Fd& process, std::string_view stat) {
    std::array<char, 512> buffer;
    sample.tasks += stat_field(stat, kThreadsField);
    sample.resident += pages(stat_field(stat, kResidentField));
    for (const int field : kCpuTimeFields) sample.cpu_ticks += stat_field(stat, field);
    sample.written +=
        number_after(read_at(process, "io", buffer), "\nwrite_bytes:");  // It includes reaped children's.
  });
  return sample;
}

/// What the accepted ones among the programs' open files hold.
template <class Accept>
std::uint64_t Watchdog::open_files_bytes(const Accept& accept) const noexcept {
  std::uint64_t bytes = 0;
  std::array<ino_t, 512> seen{};
  std::size_t seen_count = 0;
  for_each_process([&](const Fd& process, std::string_view) {
    const Fd descriptors = open_folder_at(process, "fd");
    for_each_entry(descriptors, [&](const char* number) {
      struct stat file{};
      if (fstatat(descriptors.get(), number, &file, 0) != 0 || !accept(file)) return;
      if (contains(seen, file.st_ino)) return;
      seen[seen_count++ % seen.size()] = file.st_ino;
      bytes += static_cast<std::uint64_t>(file.st_blocks) * 512;
    });
  });
  return bytes;
}

/// Memory that is held by descriptor or by key, and may be mapped by no process.
std::uint64_t Watchdog::memory_files_bytes() const noexcept {
  shm_info segments{};
  if (has_namespaces_) shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&segments));
  const std::uint64_t bytes = pages(segments.shm_rss);
  struct stat example{};
  if (fstat(Fd{memfd_create("", MFD_CLOEXEC)}.get(), &example) != 0) return bytes;
  return bytes + open_files_bytes([&](const struct stat& file) { return file.st_dev == example.st_dev; });
}

/// Counts a page that several processes share once, and leaves out what the kernel can drop and read again.
std::uint64_t Watchdog::exact_memory() const noexcept {
  std::uint64_t anonymous = 0;
  std::uint64_t mapped_shared = 0;
  for_each_process([&](const Fd& process, std::string_view stat) {
    std::array<char, 2048> buffer;
    const std::string_view rollup = read_at(process, "smaps_rollup", buffer);
    anonymous +=
        rollup.empty() ? pages(stat_field(stat, kResidentField)) : number_after(rollup, "Pss_Anon:") * 1024;
    mapped_shared += number_after(rollup, "Pss_Shmem:") * 1024;
  });
  return anonymous + std::max(mapped_shared, own_files_bytes() + memory_files_bytes());
}

/// Exact near the cap, and else an estimate from the growth of the host's shared memory. What others free
/// meanwhile lowers that estimate, so it is trusted only for a while.
std::uint64_t Watchdog::memory_in_use(std::uint64_t resident) noexcept {
  const std::uint64_t known = resident + own_files_bytes();
  const std::uint64_t shared = host_shared_bytes();
  const std::uint64_t estimate = known + left_of(shared, host_shared_at_start_);
  const bool is_in_doubt =
      known + shared > caps_.memory_bytes && (was_over_memory_ || Clock::now() >= trusts_estimate_until_);
  if (estimate <= caps_.memory_bytes && !is_in_doubt) return estimate;
  trusts_estimate_until_ = Clock::now() + kLongestTrust;
  return exact_memory();
}

void Watchdog::charge(std::uint64_t written_by_living, bool is_final) noexcept {
  const std::uint64_t counted = written_by_living + bytes_written_by_reaped() - reaped_bytes_at_start_;
  const std::uint64_t left = left_of(caps_.bytes_written, counters_.bytes_written);
  writes_.raise_to(charged_at_start_ + counted, counters_);
  writes_.raise_to(writes_.earlier + writes_.file_growth + disk_growth_.measure(counted, left, is_final),
                   counters_);
  const std::uint64_t in_memory = left_of(own_files_bytes(), own_files_at_start_);
  counters_.bytes_written += left_of(in_memory, most_own_files_);
  most_own_files_ = std::max(most_own_files_, in_memory);
  if (!is_strict_) recount_if_due();
  charge_time();
}

/// The kernel counts every write, so this gives back what is no longer on disk. A search is slow, and so
/// rare.
void Watchdog::recount_if_due() noexcept {
  const std::uint64_t charged = writes_.charged;
  const std::uint64_t since_recount = charged - writes_.charged_at_recount;
  if (!is_past_bytes() && since_recount <= caps_.bytes_written / kRecountsPerCap) return;
  writes_.charged_at_recount = charged;
  const std::uint64_t nameless = open_files_bytes([](const struct stat& file) { return file.st_nlink == 0; });
  // A file may also be kept by a mapping or a socket, which only the disk's growth shows.
  const std::uint64_t held =
      std::max(nameless + disk_growth_.held_since(writes_.began), disk_growth_.sure_growth());
  // A search can miss files that move meanwhile, so the next one may take back what this one gives.
  const std::uint64_t gone = left_of(charged, held);
  counters_.bytes_written -= gone - std::exchange(writes_.returned, gone);
}

bool Watchdog::is_past_bytes() const noexcept {
  return counters_.bytes_written > std::max(caps_.bytes_written, bytes_for_tidying_);
}

void Watchdog::note_work(std::uint64_t cpu_ticks) noexcept {
  const auto more = static_cast<std::int64_t>(left_of(cpu_ticks, std::exchange(cpu_ticks_, cpu_ticks)));
  if (more > 0) worked_at_ = Clock::now();
  uncharged_work_ = std::min(uncharged_work_ + more * kCpuTick, kMostUnchargedWork);
}

void Watchdog::charge_time() noexcept {
  auto elapsed = std::chrono::duration_cast<microseconds>(Clock::now() - charged_until_);
  charged_until_ += elapsed;
  if (spares_servers_ && charged_until_ > timed_since_ + kLongestWait) {
    elapsed = std::min(elapsed, uncharged_work_);
    uncharged_work_ -= elapsed;
  }
  counters_.exec_micros += static_cast<std::uint64_t>(elapsed.count()) * open_calls_;
}

std::optional<Limit> Watchdog::check_if_due() noexcept {
  if (Clock::now() < due_) return std::nullopt;
  if (counters_.status != Status::running) return Limit::run_ended;
  if (dozes_on()) return std::nullopt;
  const microseconds work_before = thread_time();
  const Sample sample = sample_processes();
  const std::uint64_t memory = memory_in_use(sample.resident);
  const microseconds work = thread_time() - work_before;
  note_work(sample.cpu_ticks);
  charge(sample.written, false);

  if (counters_.exec_micros >= caps_.exec_micros) return Limit::time;
  if (is_past_bytes()) return Limit::bytes;
  if (counts_processes_ && sample.tasks > most_tasks_) return Limit::processes;
  was_at_process_cap_ |= sample.tasks >= most_tasks_;
  // Twice in a row: between vfork and exec, two processes show the same memory.
  if (std::exchange(was_over_memory_, memory > caps_.memory_bytes) && was_over_memory_) return Limit::memory;

  // Look again before the nearest cap can be reached.
  const std::uint64_t headroom =
      std::min(left_of(caps_.bytes_written, counters_.bytes_written), left_of(caps_.memory_bytes, memory));
  const microseconds pause = std::clamp(microseconds{headroom / kFastestBytesPerMicro}, kShortestPause,
                                        counts_processes_ ? kPauseWhenCounting : kLongestPause);
  const microseconds time_left{left_of(caps_.exec_micros, counters_.exec_micros)};
  due_ = Clock::now() + std::min(std::max(pause, work * kPausePerWork), time_left);
  if (Clock::now() >= worked_at_ + kRestBeforeDozing) doze(headroom, left_of(most_tasks_, sample.tasks));
  return std::nullopt;
}

/// The next sample comes before all cores together could reach a cap. Processes are quicker to make than
/// that, so in between it looks at the host's count, which is cheap.
void Watchdog::doze(std::uint64_t spare_bytes, std::uint64_t spare_tasks) noexcept {
  const std::uint64_t cores = count_cores();
  const microseconds length =
      std::min(microseconds{spare_bytes / kBytesPerMicroOfCore / cores}, kLongestDoze);
  const std::uint64_t tasks = std::min<std::uint64_t>(spare_tasks, UINT16_MAX);
  microseconds nap =
      counts_processes_ ? std::min(microseconds{tasks * kMicrosOfCorePerTask / cores}, length) : length;
  if (Clock::now() + nap <= due_) return;
  // An open call must still notice a kill at once, and is charged for its time.
  if (open_calls_ > 0) nap = std::min(nap, kLongestPause);
  doze_ = {end_of_nap(length), nap, tasks_on_host(), tasks / 8};
  due_ = end_of_nap(nap);
}

bool Watchdog::dozes_on() noexcept {
  if (doze_ && open_calls_ > 0) charge_time();
  if (doze_ && Clock::now() < doze_->until && counters_.exec_micros < caps_.exec_micros && !is_past_bytes() &&
      std::cmp_less_equal(static_cast<std::int16_t>(tasks_on_host() - doze_->tasks_on_host),
                          doze_->most_new_tasks)) {
    due_ = std::min(end_of_nap(doze_->nap), doze_->until);
    return true;
  }
  doze_.reset();
  return false;
}

bool Watchdog::has_met_process_cap(bool has_left) noexcept {
  constexpr std::uint64_t kJustEnded = 2;  // The program, and the process that started it for a call.
  if (counts_processes_) return false;
  return std::exchange(was_at_process_cap_, false) ||
         (has_left && sample_processes().tasks + kJustEnded >= most_tasks_);
}

std::optional<Limit> Watchdog::final_account(std::optional<std::uint64_t> written_by_living) noexcept {
  charge(written_by_living ? *written_by_living : sample_processes().written, true);
  if (is_past_bytes()) return Limit::bytes;
  return std::nullopt;
}

}  // namespace blastwall::wall
