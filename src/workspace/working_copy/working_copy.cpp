#include "workspace/working_copy/working_copy.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/files.hpp"
#include "policy/project_secrets.hpp"
#include "workspace/transaction/covered_copy.hpp"
#include "workspace/transaction/layers.hpp"
#include "workspace/transaction/recovery.hpp"
#include "workspace/working_copy/leftovers.hpp"

namespace blastwall {
namespace {

constexpr mode_t kCoverMode = S_IRUSR | S_IWUSR;
constexpr std::string_view kNotBroughtIn = "the sandbox may not see the latest files";

Result<> make_empty_file(const std::string& path) {
  return open_file(path, O_RDONLY | O_CREAT).map([](const Fd&) {});
}

Result<Lock> make_and_lock(const std::string& folder) {
  while (true) {
    BW_CHECK(make_folders(folder));
    BW_TRY(Lock lock, Lock::take(folder, LOCK_EX));
    if (lock) return lock;
  }
}

}  // namespace

WorkingCopy::WorkingCopy(const Policy& policy, const ChangeKeepers& history, std::uint64_t call,
                         Progress progress)
    : destination_{policy, history, call, std::move(progress)},
      shelf_{policy.state_dir},
      folder_{copy_folder(shelf_, policy)} {}

bool WorkingCopy::exists() const { return method_of_layers(folder_).has_value(); }

Result<std::vector<Layer>> WorkingCopy::open(TransactionPlace place) {
  place.cover_mode = kCoverMode;
  BW_TRY(const Lock lock, make_and_lock(folder_));
  BW_CHECK(make_empty_file(concat(folder_, kUsersFile)));
  BW_TRY(Lock in_use, Lock::take(concat(folder_, kUsersFile), LOCK_SH));
  in_use_.emplace(std::move(in_use));
  if (place.ends_with_handle) BW_CHECK(make_empty_file(concat(folder_, kEndsWithUsersFile)));
  BW_CHECK(settle_journal());
  Disk disk;
  BW_TRY(auto ledger, load_ledger(folder_));
  if (ledger) {
    // Background processes, or a call that was killed, may have left changes.
    send(disk, *ledger);
    BW_CHECK(receive(disk, *ledger));
    return ledger->layers();
  }
  const Result<Ledger> made = make_layers(disk, folder_, place, Method::snapshot, destination_.progress);
  if (made) return made->layers();
  static_cast<void>(shelf_.discard(folder_));
  shelf_.empty_trash();
  return fail(concat("this wall works in a copy of the folders that it may write, which can't be made: ",
                     made.error().message, "; make room in ", shelf_.state_dir(), ", or grant less"));
}

void WorkingCopy::bring_out() {
  note_failure(with_ledger([&](Disk& disk, Ledger& ledger) {
                 // Background processes should see the host's version of what was set aside.
                 if (!send(disk, ledger)) note_failure(receive(disk, ledger), kNotBroughtIn);
                 return Result<>{};
               }),
               concat("the sandbox's changes wait in ", folder_));
}

void WorkingCopy::exchange() {
  note_failure(with_ledger([&](Disk& disk, Ledger& ledger) {
                 send(disk, ledger);
                 return receive(disk, ledger);
               }),
               kNotBroughtIn);
}

void WorkingCopy::close(bool is_run_over) {
  note_failure(with_ledger([&](Disk& disk, Ledger& ledger) -> Result<> {
                 // On a full disk there may be no mark, and the removal below needs none.
                 if (is_run_over) static_cast<void>(make_empty_file(concat(folder_, kEndsWithUsersFile)));
                 const bool is_all_out = send(disk, ledger);
                 in_use_.reset();
                 BW_TRY(const Lock alone, Lock::take(concat(folder_, kUsersFile), LOCK_EX | LOCK_NB));
                 if (!alone) return {};
                 disk.relock();
                 return is_all_out ? shelf_.discard(folder_) : salvage(shelf_, folder_, notes_);
               }),
               concat("the sandbox's copy stays in ", folder_));
  in_use_.reset();
}

Result<> WorkingCopy::with_ledger(const std::function<Result<>(Disk&, Ledger&)>& work) {
  Result<> done = [&]() -> Result<> {
    BW_TRY(const Lock lock, Lock::take(folder_, LOCK_EX));
    if (!lock) return {};
    BW_CHECK(settle_journal());
    Disk disk;
    BW_TRY(auto ledger, load_ledger(folder_));
    return ledger ? work(disk, *ledger) : Result<>{};
  }();
  shelf_.empty_trash();
  return done;
}

/// Changes that a dead process had half applied must be taken back before anything is compared.
Result<> WorkingCopy::settle_journal() {
  if (!blastwall::exists(shelf_.journal())) return {};
  BW_TRY(const Lock turn, Lock::take(shelf_.folder(), LOCK_EX));
  BW_TRY(Strings notes, recover(shelf_, {}));
  std::ranges::move(notes, std::back_inserter(notes_));
  return {};
}

/// True if all the changes have reached the host.
bool WorkingCopy::send(Disk& disk, Ledger& ledger) {
  constexpr int kTries = 3;  // Programs that are still running may change what is being read.
  bool has_set_aside = false;
  Result<Delivered> delivered;
  for (int count = 0; count < kTries; ++count) {
    delivered = deliver(disk, ledger, destination_, notes_);
    has_set_aside |= delivered && delivered->has_set_aside;
    if (delivered && !delivered->has_postponed) return !has_set_aside;
  }
  note_failure(delivered.map([](const Delivered&) {}), concat("the sandbox's changes wait in ", folder_));
  return false;
}

Result<> WorkingCopy::receive(Disk& disk, Ledger& ledger) const {
  const Result<> updated =
      update_covered_copy(disk, ledger, find_covers(destination_.policy), kCoverMode, destination_.progress);
  const Result<> saved = save_ledger(ledger);
  return updated ? saved : updated;
}

void WorkingCopy::note_failure(const Result<>& result, std::string_view consequence) {
  if (!result) notes_.push_back(concat(result.error().message, "; ", consequence));
}

}  // namespace blastwall
