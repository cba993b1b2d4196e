#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall::code {

enum class Grammar { python, javascript, typescript, tsx };

/// A number for the name of a kind of node or of a field, so that a switch can have names for cases.
[[nodiscard]] constexpr std::uint32_t tag(std::string_view name) {
  std::uint32_t hash = 2166136261U;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return hash;
}

/// The tag of a string literal.
struct Tag {
  consteval Tag(const char* name) : value{tag(name)} {}
  std::uint32_t value;
};

class Tree;

/// A node of a Tree, or none. None has no kind, text or children, so that broken code needs no special cases.
class Node {
 public:
  Node() = default;
  Node(const Tree& tree, std::uint32_t index) : tree_{&tree}, index_{index} {}

  explicit operator bool() const { return index_ != 0; }
  bool operator==(const Node& other) const { return index_ == other.index_; }
  std::uint32_t id() const { return index_; }

  std::uint32_t kind() const;
  bool is(Tag kind_name) const { return kind() == kind_name.value; }
  std::uint32_t field() const;
  bool is_field(Tag name) const { return field() == name.value; }
  /// As it was given, with any kUnknownPart.
  std::string_view text() const;
  Place place() const;
  /// The number of nodes beneath it. Their ids follow its own.
  std::uint32_t descendants() const;

  Node first() const;
  Node next() const;
  /// The first child that is this field.
  Node operator[](Tag field) const;
  Node child_of_kind(Tag kind_name) const;

  // A node is the range of its children, and its own iterator.
  Node begin() const { return first(); }
  static Node end() { return {}; }
  Node operator*() const { return *this; }
  Node& operator++() { return *this = next(); }

 private:
  const Tree* tree_ = nullptr;
  std::uint32_t index_ = 0;
};

/// Parsed code: its named nodes, and the tokens that are fields, such as operators. Comments and escapes are
/// left out. It is flat, so any step between nodes takes constant time and nothing about it needs a stack.
class Tree {
 public:
  struct Entry {
    std::uint32_t kind = 0;
    std::uint32_t field = 0;
    std::uint32_t offset = 0;
    std::uint32_t length = 0;
    std::uint32_t descendants = 0;
    bool has_next = false;
  };

  /// The parser reads `readable`, which is `code` with some bytes replaced. `code` must outlive the tree.
  /// Throws LimitPassed.
  Tree(Grammar grammar, std::string_view code, std::string_view readable, Budget& budget);

  Node root() const { return {*this, 1}; }
  Node at(std::uint32_t id) const { return {*this, id}; }
  /// The first syntax error, with its line. It quotes none of the code, which may hold secrets.
  std::optional<std::string> syntax_error() const;
  /// Notes an error that the grammar lets pass.
  void blame(Node node) { error_offset_ = std::min(node.place().offset, error_offset_.value_or(UINT32_MAX)); }
  /// How many bytes the parser had to skip or make up.
  std::size_t damage() const { return damage_; }

 private:
  friend class Node;
  friend class TreeBuilder;

  std::string_view code_;
  std::vector<Entry> entries_{1};  ///< Parents before their children. The first stands for no node.
  std::optional<std::uint32_t> error_offset_;
  std::size_t damage_ = 0;
};

inline std::uint32_t Node::kind() const { return *this ? tree_->entries_[index_].kind : 0; }
inline std::uint32_t Node::field() const { return *this ? tree_->entries_[index_].field : 0; }
inline std::uint32_t Node::descendants() const { return *this ? tree_->entries_[index_].descendants : 0; }
inline Place Node::place() const {
  return *this ? Place{0, tree_->entries_[index_].offset, tree_->entries_[index_].length} : Place{};
}
inline std::string_view Node::text() const {
  return *this ? tree_->code_.substr(place().offset, place().length) : std::string_view{};
}
inline Node Node::first() const { return descendants() == 0 ? Node{} : Node{*tree_, index_ + 1}; }
inline Node Node::next() const {
  return *this && tree_->entries_[index_].has_next ? Node{*tree_, index_ + descendants() + 1} : Node{};
}
inline Node Node::operator[](Tag field) const {
  Node child = first();
  while (child && !child.is_field(field)) ++child;
  return child;
}
inline Node Node::child_of_kind(Tag kind_name) const {
  Node child = first();
  while (child && !child.is(kind_name)) ++child;
  return child;
}

/// The code with a letter for each kUnknownPart, so that it parses as a piece of a name or a string, and with
/// a newline for each lone carriage return, which ends a line for the interpreters but not for the grammars.
[[nodiscard]] std::string readable_copy(std::string_view code);

}  // namespace blastwall::code
