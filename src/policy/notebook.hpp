#pragma once

#include <set>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace blastwall {

/// What the guard remembers of one workspace or repository: a folder of lists that only grow, and that
/// processes share without a lock. A missing entry always means more caution.
class Notebook {
 public:
  Notebook(const std::string& state_dir, const std::string& subject);

  const std::string& folder() const { return folder_; }
  [[nodiscard]] std::set<std::string, std::less<>> read(std::string_view list) const;
  [[nodiscard]] Result<> add(std::string_view list, const Strings& entries) const;

 private:
  std::string folder_;
};

[[nodiscard]] std::string notebooks_in(const std::string& state_dir);

}  // namespace blastwall
