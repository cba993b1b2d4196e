#pragma once

#include <initializer_list>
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
  [[nodiscard]] RawObject object(std::string_view key) const { return of(get(key)); }
  [[nodiscard]] std::string string(std::string_view key) const;
  /// As they are matched.
  [[nodiscard]] Strings keys() const;
  RawObject& set(std::string_view key, std::string_view value);
  /// Sets a member of a member, and so on.
  RawObject& set_at(std::initializer_list<std::string_view> path, std::string_view value);
  RawObject& erase(std::string_view key);
  [[nodiscard]] std::string text() const;

 private:
  struct Member {
    std::string folded;
    std::string key;
    std::string value;
  };
  void set_within(std::span<const std::string_view> path, std::string_view value);

  std::vector<Member> members_;
};

/// Empty for anything but a string.
[[nodiscard]] std::string string_in(std::string_view value);
/// Empty for anything but an array.
[[nodiscard]] Strings elements_of(std::string_view value);
[[nodiscard]] std::string quote(std::string_view text);
[[nodiscard]] std::string array_of(const Strings& values);

}  // namespace blastwall::mcp
