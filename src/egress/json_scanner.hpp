#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace blastwall::egress {

/// Reports the values in JSON, or in server-sent events that hold JSON, as the text arrives in pieces of any
/// size. It keeps a few hundred bytes, however long the text is, and doesn't check that it is well formed.
class JsonScanner {
 public:
  struct Value {
    /// The keys from the outermost object down, joined by dots. Arrays leave no trace in it.
    std::string_view path;
    std::string_view text;  ///< Only the start of a long string.
    std::uint64_t size;     ///< Of the whole string.
    bool is_string;
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_value(const Value& value) = 0;
    /// An object within another has ended.
    virtual void on_object_end(std::string_view /*path*/) {}
    /// An outermost object has ended.
    virtual void on_document_end() {}
  };

  explicit JsonScanner(Listener& listener) : listener_(listener) {}

  void scan(std::string_view part);
  /// The string that the text so far ends in. Its size is 0 if there is none.
  [[nodiscard]] Value unfinished() const { return {path_, text_, is_string_ ? size_ : 0, true}; }

 private:
  enum class Framing { undecided, plain, events };
  enum class Place { between, string, escape, code_point };

  void scan_events(std::string_view part);
  void end_line();
  void scan_json(std::string_view part);
  void scan_between(char c);
  void scan_escape(char c);
  void keep(std::string_view text);
  void end_key();
  void end_value();
  void forget_token();

  static constexpr std::size_t kMaxNamedDepth = 12;
  static constexpr std::size_t kMaxText = 128;

  Listener& listener_;
  Framing framing_ = Framing::undecided;
  std::string line_start_;  ///< Of an event's line, as far as it takes to tell a `data:` line.
  bool after_carriage_return_ = false;

  Place place_ = Place::between;
  std::uint64_t depth_ = 0;
  std::string path_;
  std::array<std::size_t, kMaxNamedDepth> path_sizes_{};  ///< Where each open object's own path ends.
  std::string text_;
  std::uint64_t size_ = 0;
  bool is_string_ = false;
  std::string hex_digits_;
};

}  // namespace blastwall::egress
