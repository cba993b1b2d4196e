#pragma once

#include <map>
#include <set>
#include <string>

#include "base/error.hpp"

namespace blastwall {

/// The secrets in a project's files, by their placeholders. A placeholder depends only on the value and on a
/// key in the state folder, so it stands for the same secret in any file and any call.
class Vault {
 public:
  explicit Vault(const std::string& state_dir);

  [[nodiscard]] std::string placeholder_for(std::string_view secret) const;
  /// A digest against which only the holder of the key can try guesses.
  [[nodiscard]] std::string digest_of(std::string_view text) const;
  void add(std::string_view name, std::string_view secret);
  void add_all_in(std::string_view text);
  /// Puts each known secret in its placeholder's place. Fails unless it would be masked there again.
  [[nodiscard]] Result<std::string> restored(std::string_view text) const;

 private:
  std::string key_;
  std::map<std::string, std::string, std::less<>> secrets_;
  std::set<std::pair<std::string, std::string>> named_;
};

}  // namespace blastwall
