#pragma once

#include <string>

#include "base/error.hpp"
#include "workspace/saved_file.hpp"

namespace blastwall {

/// Keeps what is taken out of a workspace, in a folder that no sandbox sees. Nothing is ever just deleted.
/// Paths must hold no links but, at most, their last component.
class SetAside {
 public:
  explicit SetAside(std::string folder) : folder_{std::move(folder)} {}

  /// Moves a file, link or tree. Returns where it is now.
  [[nodiscard]] Result<std::string> move(const std::string& path);
  /// Gives a file new content, and keeps the `removed` part. Returns where that is.
  [[nodiscard]] Result<std::string> rewrite(const std::string& path, std::string_view content,
                                            std::string_view removed);
  [[nodiscard]] static Result<> put_back(const std::string& path, const SavedFile& file);

 private:
  [[nodiscard]] Result<std::string> place_for(const std::string& path);

  std::string folder_;
  int count_ = 0;
};

}  // namespace blastwall
