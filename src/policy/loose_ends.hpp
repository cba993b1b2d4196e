#pragma once

#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace blastwall {

/// Paths that this process will remove, and that the next call removes if it is killed first.
class LooseEnds {
 public:
  enum class Kind : char { empty_file = 'e', draft = 'd', scratch_folder = 's', folder = 'f' };

  explicit LooseEnds(std::string state_dir) : state_dir_{std::move(state_dir)} {}
  LooseEnds(const LooseEnds&) = delete;
  LooseEnds& operator=(const LooseEnds&) = delete;
  ~LooseEnds() { forget(); }

  /// Before the path is made.
  [[nodiscard]] Result<> add(Kind kind, const std::string& path);
  void forget();

 private:
  std::string state_dir_;
  std::string path_;
  Fd list_;  ///< Locked while this process lives.
};

/// Those of processes that have died.
void remove_loose_ends(const std::string& state_dir);

}  // namespace blastwall
