#pragma once

#include <string>

#include "base/error.hpp"

namespace blastwall {

/// The folder of that name for one `SetAside`, or without a name the one that holds them all.
[[nodiscard]] inline std::string set_aside_folder(const std::string& state_dir,
                                                  const std::string& name = {}) {
  return state_dir + (name.empty() ? "/set-aside" : "/set-aside/" + name);
}

/// Keeps what is taken out of a workspace, in a folder that no sandbox sees. Nothing is ever just deleted.
/// Paths must hold no links but, at most, their last component.
class SetAside {
 public:
  explicit SetAside(std::string folder) : folder_{std::move(folder)} {}
  SetAside(const SetAside&) = delete;
  SetAside& operator=(const SetAside&) = delete;
  ~SetAside();

  /// If a process died in the midst of one of these, takes the temporary name that it left.
  void resume();
  /// Moves a file, link or tree. Returns where it is now.
  [[nodiscard]] Result<std::string> move(const std::string& path);

 private:
  [[nodiscard]] Result<std::string> place_for(const std::string& path);
  /// A name beside `path`, which is noted until the next one is, so that resume() finds it.
  std::string temporary_suffix(const std::string& path);
  std::string note() const { return folder_ + "/.unfinished"; }
  [[nodiscard]] Result<std::string> store(const std::string& source, const std::string& path);

  std::string folder_;
  bool has_noted_ = false;
  std::size_t count_ = 0;
};

}  // namespace blastwall
