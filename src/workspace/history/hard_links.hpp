#pragma once

#include <functional>

#include "policy/change_keeper.hpp"
#include "workspace/history/catalog.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall::history {

/// Only a search finds a file's other names. It visits what can be read beneath `top`, outside the state
/// folder, until `wants_more` is false.
void search(Disk& disk, const Setup& setup, const std::string& top,
            const std::function<bool(const std::string& path, const Stamp& stamp)>& wants_more);

/// An undo or a redo brings files back as copies. This says which of those stand for one hard-linked file.
class Lineage {
 public:
  explicit Lineage(const Catalog& catalog);

  [[nodiscard]] FileId original_of(const Stamp& stamp) const;

 private:
  std::map<FileId, FileId> originals_;
};

/// Replaces each of these stored files by a copy if it still has a name elsewhere, through which it could
/// change. One that can't be copied stays.
void detach(Disk& disk, const Strings& stored);

}  // namespace blastwall::history
