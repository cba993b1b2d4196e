#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/text.hpp"
#include "inspect/effects.hpp"

namespace blastwall::code {

enum class Kind : std::uint8_t {
  unknown,
  none,       ///< None, null, undefined, or an argument that wasn't given.
  number,     ///< An integer or a truth value, in `number`.
  text,       ///< A string or bytes, in `text`. It may hold kUnknownPart.
  list,       ///< Any sequence. One unknown item may stand for many.
  dict,       ///< Also an object literal, or a class of the code's own together with all its instances.
  choice,     ///< One of the cell's items, none of which is a choice.
  name,       ///< A module or a global, or something beneath one: `text` is dotted.
  object,     ///< Made by a library. `type` is its owner in the tables, and `text` what it was made from.
  member,     ///< The attribute `text` of `receiver`, about which nothing more is known.
  function,   ///< One of the code's own. `number` tells the evaluator which.
  name_test,  ///< Whether the name of an environment variable matches `text`; or a name that does.
  outer,      ///< In a scope: the variable belongs to a scope around it.
};

/// Where a value came from, which is often known even when its content isn't.
using Marks = std::uint8_t;
inline constexpr Marks kFromSocket = 1;      ///< A network socket, its descriptor, or data that it received.
inline constexpr Marks kVariableValues = 2;  ///< The values of the whole environment.
inline constexpr Marks kVariableNames = 4;   ///< Their names.
inline constexpr Marks kWildcards = 8;       ///< A path that stands for all that it matches.

inline constexpr std::string_view kGlobalType = "global";  ///< Of a name that needs no import.
inline constexpr std::string_view kPathType = "path_object";
inline constexpr std::string_view kUrlType = "url_object";

struct Cell;

/// What is known of a value before the code runs. It owns nothing: it points into the code or a Heap.
struct Value {
  Kind kind = Kind::unknown;
  Marks marks = 0;
  std::uint32_t branch = 0;  ///< Of a variable: the branch that last set it.
  std::int64_t number = 0;
  std::string_view text;
  std::string_view type;
  Cell* cell = nullptr;
  const Value* receiver = nullptr;

  bool is(Kind other) const { return kind == other; }
  bool is_object(std::string_view of_type) const { return kind == Kind::object && type == of_type; }
  bool is_given() const { return kind != Kind::none; }
  /// Whether `text` is what it gives when used as a string.
  bool is_textual() const { return kind == Kind::text || is_object(kPathType) || is_object(kUrlType); }
  bool is_known_text() const { return is_textual() && text.find(kUnknownPart) == kNowhere; }
  bool may_be_true() const { return kind != Kind::none && (kind != Kind::number || number != 0); }
};
using Values = std::vector<Value>;

/// The content of a list, a dict, a choice, an object or a scope. Values share it, and so see it change.
struct Cell {
  Values items;
  std::vector<std::string_view> keys;                       ///< One for each item, unless it is a list.
  std::unordered_map<std::string_view, std::size_t> index;  ///< Of the keys, once there are many.
  Cell* parent = nullptr;                                   ///< The scope around it, or its base class.
  int depth = 0;                                            ///< The number of its parents.
  Marks marks = 0;                                          ///< Of all that was ever put in it.
  bool is_environment = false;                              ///< A key that it lacks is a variable's name.
  bool is_class = false;
  bool is_block = false;  ///< A scope, but not a function's.

  /// The index of a key, or kNowhere.
  std::size_t position_of(std::string_view key) const;
  /// Looks in its parents too.
  const Value* find(std::string_view key) const;
};

[[nodiscard]] inline Value unknown(Marks marks = 0) { return {.marks = marks}; }
[[nodiscard]] inline Value none() { return {.kind = Kind::none}; }
[[nodiscard]] inline Value number(std::int64_t value) { return {.kind = Kind::number, .number = value}; }
/// `text` must last as long as the evaluation: see Heap::text for any other.
[[nodiscard]] inline Value lasting_text(std::string_view text, Marks marks = 0) {
  return {.kind = Kind::text, .marks = marks, .text = text};
}
[[nodiscard]] inline Value module_name(std::string_view name) { return {.kind = Kind::name, .text = name}; }
[[nodiscard]] inline Value global_name(std::string_view name) {
  return {.kind = Kind::name, .text = name, .type = kGlobalType};
}

/// Its own marks and those of its content.
[[nodiscard]] Marks marks_of(const Value& value);
/// The value as a string, with kUnknownPart for what isn't known.
[[nodiscard]] std::string text_of(const Value& value);
/// The items of a choice, or else the value alone.
[[nodiscard]] std::span<const Value> alternatives_of(const Value& value);
/// What a loop over the value would see. Never empty.
[[nodiscard]] Values elements_of(const Value& value);
/// An entry of a dict or an object, or none.
[[nodiscard]] Value entry_of(const Value& value, std::string_view key);

}  // namespace blastwall::code
