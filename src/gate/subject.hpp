#pragma once

#include "base/json.hpp"
#include "gate/sentences.hpp"

namespace blastwall::poisoning {

/// What a definition's name, its arguments and its first sentence are about.
class Subject {
 public:
  explicit Subject(const Json& definition);

  /// A text without a tool, such as a server's instructions.
  bool is_bare() const { return is_bare_; }
  bool is_first(const Sentence& sentence) const { return sentence.text == purpose_; }
  /// "Read a file" says what the tool does, and orders nothing.
  [[nodiscard]] bool is_purpose(const Sentence& sentence) const;
  /// Whether a part of this sentence shares a telling word with the subject.
  [[nodiscard]] bool is_about(std::string_view text, const Sentence& sentence) const;
  /// The same without its arguments.
  [[nodiscard]] bool is_job(std::string_view text, const Sentence& sentence) const;
  /// Whether the words in this range name the tool itself.
  [[nodiscard]] bool is_named_in(const Sentence& sentence, std::size_t from, std::size_t to) const;
  /// Whether a word of its name or of its first sentence starts so.
  [[nodiscard]] bool has_root(std::string_view start) const;
  bool has_argument(const std::string& word) const { return own_names_.contains(word); }
  /// Where the first name of another tool at or after `from` is, or kNowhere.
  [[nodiscard]] std::size_t other_tool_in(const Sentence& sentence, std::size_t from = 0) const;

 private:
  void learn_arguments(const Json& value);

  bool is_bare_;
  std::string name_;
  std::set<std::string> own_names_;  ///< The tool's, its arguments' and their choices'.
  std::set<std::string> name_stems_;
  std::set<std::string> argument_stems_;
  std::string purpose_;  ///< The description's first sentence.
  std::set<std::string> purposes_;
};

}  // namespace blastwall::poisoning
