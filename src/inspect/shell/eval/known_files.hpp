#pragma once

#include <map>
#include <string>

#include "base/path.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {

/// The content of the files that the script itself wrote, so that running one is like running its text.
/// Paths are absolute.
class KnownFiles {
 public:
  const std::string* find(const Word& path) const {
    if (contents_.empty()) return nullptr;
    const auto found = contents_.find(normalize_path(path.text));
    return found == contents_.end() ? nullptr : &found->second;
  }

  void write(const Word& path, std::string content) {
    if (path.text.starts_with('/') && content != kUnknownText) {
      contents_[normalize_path(path.text)] = std::move(content);
    }
  }

  /// Forgets the content and returns it, so that each line that is appended costs only its own size.
  std::string take(const Word& path) {
    if (contents_.empty()) return {};
    auto found = contents_.extract(normalize_path(path.text));
    return found ? std::move(found.mapped()) : std::string{};
  }

  void forget(const Word& path) {
    if (!contents_.empty()) contents_.erase(normalize_path(path.text));
  }

  /// The path that stands for a process substitution.
  Word open_pipe(std::string content) {
    Word path = literal(concat(kPipeFolder, std::to_string(kFirstPipe + pipes_++)));
    write(path, std::move(content));
    return path;
  }

  static bool is_pipe(std::string_view path) {
    return path.starts_with(kPipeFolder) && to_number(path.substr(kPipeFolder.size()));
  }

 private:
  static constexpr std::string_view kPipeFolder = "/dev/fd/";
  static constexpr int kFirstPipe = 63;

  std::map<std::string, std::string> contents_;
  int pipes_ = 0;
};

}  // namespace blastwall::shell
