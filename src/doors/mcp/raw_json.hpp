#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

// JSON kept as text, so that what the proxy doesn't change arrives as it was sent: numbers of any size, the
// order of keys, NULs and lone surrogates. Values come from `RawObject::read`, which checks them.
namespace blastwall::mcp {

/// An object's members. Keys are matched in any letter case, as Go's decoder matches them.
class RawObject {
 public:
  RawObject() = default;
  RawObject(std::initializer_list<std::pair<std::string_view, std::string>> members);
  /// Refuses two keys that some reader would take for one. Text that is no object is `invalid`.
  [[nodiscard]] static Result<RawObject> read(std::string_view text);
  /// Empty where `read` fails.
  [[nodiscard]] static RawObject of(std::string_view text);

  /// Empty if there is no such member.
  [[nodiscard]] std::string_view get(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return !get(key).empty(); }
  /// Reads a member, as `read` does, with no copy of its text.
  [[nodiscard]] Result<RawObject> read_member(std::string_view key) const;
  [[nodiscard]] RawObject object(std::string_view key) const {
    return read_member(key).value_or(RawObject{});
  }
  [[nodiscard]] std::string string(std::string_view key) const;
  /// As they are matched.
  [[nodiscard]] Strings keys() const;
  template <class Text>
  RawObject& set(std::string_view key, Text&& value) {
    return put(key, Piece::of(std::string{std::forward<Text>(value)}));
  }
  /// Changes a member that is an object, or each object of one that is an array.
  [[nodiscard]] Result<> change_objects(std::string_view key,
                                        const std::function<Result<>(RawObject&)>& change);
  /// Sets a member of a member, and so on.
  RawObject& set_at(std::initializer_list<std::string_view> path, std::string_view value);
  RawObject& erase(std::string_view key);
  [[nodiscard]] std::string text() const;

 private:
  /// Objects share the text that they were read from, because a message may be very large.
  struct Piece {
    std::shared_ptr<const std::string> whole;
    std::string_view text;

    static Piece of(std::string whole);
  };
  struct Member {
    std::string folded;
    std::string key;
    Piece value;
  };
  static Result<RawObject> read_piece(const Piece& piece);
  Piece piece_at(std::string_view key) const;
  RawObject& put(std::string_view key, Piece value);
  void append_to(std::string& text) const;
  void set_within(std::span<const std::string_view> path, std::string_view value);

  std::vector<Member> members_;
  bool is_changed_ = false;
};

/// Empty for anything but a string.
[[nodiscard]] std::string string_in(std::string_view value);
/// Empty for anything but an array.
[[nodiscard]] Strings elements_of(std::string_view value);
[[nodiscard]] std::string quote(std::string_view text);
[[nodiscard]] std::string array_of(const Strings& values);

}  // namespace blastwall::mcp
