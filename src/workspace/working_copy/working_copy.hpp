#pragma once

#include <optional>
#include <vector>

#include "workspace/transaction/ledger.hpp"
#include "workspace/transaction/shelf.hpp"
#include "workspace/working_copy/delivery.hpp"

namespace blastwall {

/// The copy of the write roots in which a run works if its wall can't announce changes to history. Its
/// changes are brought out to the host, and a person's are brought in. This is a handle: the copy is in the
/// state folder, where a run's processes share it under a lock. One thread uses a handle at a time.
class WorkingCopy {
 public:
  WorkingCopy(const Policy& policy, const ChangeKeepers& history, std::uint64_t call, Progress progress = {});

  /// Makes the copy, or brings it up to date. It stays for as long as this handle does, at least.
  [[nodiscard]] Result<std::vector<Layer>> open(TransactionPlace place);
  bool exists() const;
  /// Brings the sandbox's changes out. What fails is among the notes, and stays in the copy.
  void bring_out();
  /// The same, and then brings a person's changes in.
  void exchange();
  /// Brings the changes out, and removes the copy unless another handle has it open. If the run is
  /// over, the copy is then salvaged should that handle's process be killed.
  void close(bool is_run_over);
  [[nodiscard]] Strings take_notes() { return std::exchange(notes_, {}); }

 private:
  /// Locks the copy, and runs `work` if there is one.
  Result<> with_ledger(const std::function<Result<>(Disk&, Ledger&)>& work);
  Result<> settle_journal();
  bool send(Disk& disk, Ledger& ledger);
  Result<> receive(Disk& disk, Ledger& ledger) const;
  void note_failure(const Result<>& result, std::string_view consequence);

  Destination destination_;
  Shelf shelf_;
  std::string folder_;
  std::optional<Lock> in_use_;
  Strings notes_;
};

}  // namespace blastwall
