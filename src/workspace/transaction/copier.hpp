#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "workspace/transaction/attributes.hpp"

namespace blastwall {

/// Copies files with their attributes and holes, as reflinks where it can. Names that share a file keep doing
/// so.
class Copier {
 public:
  explicit Copier(Disk& disk) : disk_{disk} {}

  /// Copies one name, and a folder without its entries. `to` must not exist.
  [[nodiscard]] Result<> copy(const std::string& from, const Stamp& stamp, const std::string& to);
  /// The same with these attributes. `from` is read only for a file or a link.
  [[nodiscard]] Result<> make(Attributes attributes, const std::string& from, const std::string& to);
  /// False if the file can't have that second name.
  [[nodiscard]] Result<bool> link(const std::string& from, const std::string& to);
  [[nodiscard]] Result<> copy_tree(const std::string& from, const std::string& to);
  /// Gives the folders their attributes, now that nothing more goes into them.
  [[nodiscard]] Result<> finish();
  const Strings& copies() const { return copies_; }

 private:
  [[nodiscard]] Result<> create(const std::string& from, const Stamp& stamp, const std::string& to);

  Disk& disk_;
  Strings copies_;
  std::vector<std::pair<std::string, Attributes>> folders_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> first_copies_;
};

}  // namespace blastwall
