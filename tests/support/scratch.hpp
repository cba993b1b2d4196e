#pragma once

#include <string>
#include <string_view>

namespace blastwall {

/// A folder for one test, with `ws`, `home` and `outside` in it. Not under /tmp, which a policy treats apart.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& root() const { return root_; }
  std::string path(std::string_view relative) const;
  /// Makes the missing folders too. Returns the absolute path.
  std::string write(std::string_view relative, std::string_view content) const;
  /// "(missing)" if there is no such file.
  std::string read(std::string_view relative) const;

 private:
  std::string root_;
};

}  // namespace blastwall
