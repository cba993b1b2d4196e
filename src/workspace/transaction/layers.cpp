#include "workspace/transaction/layers.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/covered_copy.hpp"
#include "workspace/transaction/file_clock.hpp"
#include "workspace/transaction/overlay.hpp"

namespace blastwall {

Result<Ledger> make_layers(Disk& disk, const std::string& folder, const TransactionPlace& place,
                           Method method, const Progress& progress) {
  // A process that died may have made some of them.
  BW_TRY(const Strings remains, disk.list(folder));
  for (const std::string& name : remains) {
    if (!is_one_of(name, {"lifeline", "users"})) BW_CHECK(disk.remove(concat(folder, "/", name)));
  }
  Ledger ledger{folder, method, place.roots, place.left_out};
  ledger.left_out.push_back(resolve_path(place.state_dir));
  BW_TRY(ledger.began, next_file_time(folder));
  ledger.surveyed = ledger.began;
  BW_CHECK(method == Method::overlay
               ? make_overlay(disk, ledger)
               : update_covered_copy(disk, ledger, place.covers, place.cover_mode, progress));
  disk.relock();
  BW_CHECK(save_ledger(ledger));
  return ledger;
}

}  // namespace blastwall
