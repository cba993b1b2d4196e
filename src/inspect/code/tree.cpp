#include "inspect/code/tree.hpp"

#include <tree_sitter/api.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "inspect/code/arena.hpp"

extern "C" {
const TSLanguage* tree_sitter_python();
const TSLanguage* tree_sitter_javascript();
const TSLanguage* tree_sitter_typescript();
const TSLanguage* tree_sitter_tsx();
}

namespace blastwall::code {
namespace {

/// A grammar, with the tags of its symbols and fields.
struct Vocabulary {
  explicit Vocabulary(const TSLanguage* grammar) : language{grammar}, fields(1) {
    for (std::uint32_t id = 0; id < ts_language_symbol_count(language); ++id) {
      kinds.push_back(tag(ts_language_symbol_name(language, static_cast<TSSymbol>(id))));
    }
    for (std::uint32_t id = 1; id <= ts_language_field_count(language); ++id) {
      fields.push_back(tag(ts_language_field_name_for_id(language, static_cast<TSFieldId>(id))));
    }
  }

  const TSLanguage* language;
  std::vector<std::uint32_t> kinds;
  std::vector<std::uint32_t> fields;
};

template <const TSLanguage* (*language)()>
const Vocabulary& vocabulary() {
  static const Vocabulary made{language()};
  return made;
}

const Vocabulary& vocabulary_of(Grammar grammar) {
  if (grammar == Grammar::python) return vocabulary<tree_sitter_python>();
  if (grammar == Grammar::javascript) return vocabulary<tree_sitter_javascript>();
  return grammar == Grammar::tsx ? vocabulary<tree_sitter_tsx>() : vocabulary<tree_sitter_typescript>();
}

/// What any parse takes, and gives back at once. Many small pieces of code must not add up to the limit by
/// it.
constexpr std::size_t kFreeBytes = std::size_t{40} << 10;

/// Holds the parser to the budget. No exception may pass through its frames, so one is kept until it returns.
class Parse {
 public:
  Parse(std::string_view text, const Arena& arena, Budget& budget)
      : text_{text}, arena_{arena}, budget_{budget} {}

  /// The tree lives as long as the arena.
  const TSTree* run(const TSLanguage* language) && {
    // A grammar's scanner has memory of its own, which goes with the parser.
    const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser{ts_parser_new(), ts_parser_delete};
    ts_parser_set_language(parser.get(), language);
    const TSParseOptions options{
        this, [](TSParseState* state) { return static_cast<Parse*>(state->payload)->must_stop(); }};
    const TSTree* tree = ts_parser_parse_with_options(parser.get(), nullptr,
                                                      {this, read, TSInputEncodingUTF8, nullptr}, options);
    if (must_stop()) std::rethrow_exception(stopped_);
    if (!tree) throw LimitPassed{"the parser gave up on the code"};
    return tree;
  }

 private:
  /// One token can take long, as a scanner may read far ahead. So the text comes in pieces, and may end
  /// early.
  static const char* read(void* payload, std::uint32_t offset, TSPoint /*position*/, std::uint32_t* size) {
    constexpr std::size_t kPiece = std::size_t{64} << 10;
    Parse& parse = *static_cast<Parse*>(payload);
    const std::size_t start = parse.must_stop() ? parse.text_.size() : offset;
    const std::string_view piece = parse.text_.substr(std::min(start, parse.text_.size()), kPiece);
    *size = static_cast<std::uint32_t>(piece.size());
    return piece.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): the size goes with it.
  }

  bool must_stop() noexcept {
    if (stopped_) return true;
    try {
      const std::size_t held_bytes = arena_.held_bytes();
      if (held_bytes > most_bytes_) budget_.allocate(held_bytes - most_bytes_);
      most_bytes_ = std::max(most_bytes_, held_bytes);
      budget_.check_deadline();
    } catch (...) {
      stopped_ = std::current_exception();
    }
    return static_cast<bool>(stopped_);
  }

  std::string_view text_;
  const Arena& arena_;
  Budget& budget_;
  std::size_t most_bytes_ = kFreeBytes;
  std::exception_ptr stopped_;
};

}  // namespace

class TreeBuilder {
 public:
  TreeBuilder(Tree& tree, const Vocabulary& words, TSNode root, Budget& budget)
      : tree_{tree}, words_{words}, budget_{budget}, cursor_{ts_tree_cursor_new(root)} {}
  TreeBuilder(const TreeBuilder&) = delete;
  TreeBuilder& operator=(const TreeBuilder&) = delete;
  ~TreeBuilder() { ts_tree_cursor_delete(&cursor_); }

  void build() {
    while (true) {
      if (open_current()) {
        const bool is_text = tree_.entries_.back().kind == tag("string_content") &&
                             !ts_node_has_error(ts_tree_cursor_current_node(&cursor_));
        if (!is_text && ts_tree_cursor_goto_first_child(&cursor_)) continue;
        close();
      }
      while (!ts_tree_cursor_goto_next_sibling(&cursor_)) {
        if (!ts_tree_cursor_goto_parent(&cursor_)) return;
        close();
      }
    }
  }

 private:
  struct Open {
    std::size_t entry;
    std::size_t last_child = 0;
  };

  /// Whether the node is kept.
  bool open_current() {
    const TSNode node = ts_tree_cursor_current_node(&cursor_);
    const std::uint32_t offset = ts_node_start_byte(node);
    const std::uint32_t length = ts_node_end_byte(node) - offset;
    const bool is_error = ts_node_is_error(node);
    budget_.work(sizeof(Tree::Entry));
    if (is_error || ts_node_is_missing(node)) {
      if (!tree_.error_offset_) tree_.error_offset_ = offset;
      tree_.damage_ += length + 1;
    }
    const std::uint32_t field = words_.fields[ts_tree_cursor_current_field_id(&cursor_)];
    if (!is_error && (ts_node_is_extra(node) || (field == 0 && !ts_node_is_named(node)))) return false;
    const std::size_t entry = tree_.entries_.size();
    budget_.room_in(tree_.entries_)
        .push_back({is_error ? tag("ERROR") : words_.kinds[ts_node_symbol(node)], field, offset, length});
    if (!open_.empty()) {
      if (open_.back().last_child != 0) tree_.entries_[open_.back().last_child].has_next = true;
      open_.back().last_child = entry;
    }
    open_.push_back({entry});
    return true;
  }

  void close() {
    const std::size_t entry = open_.back().entry;
    tree_.entries_[entry].descendants = static_cast<std::uint32_t>(tree_.entries_.size() - entry - 1);
    open_.pop_back();
  }

  Tree& tree_;
  const Vocabulary& words_;
  Budget& budget_;
  TSTreeCursor cursor_;
  std::vector<Open> open_;
};

Tree::Tree(Grammar grammar, std::string_view code, std::string_view readable, Budget& budget) : code_{code} {
  Arena arena;
  const Vocabulary& words = vocabulary_of(grammar);
  const TSNode root = ts_tree_root_node(Parse{readable, arena, budget}.run(words.language));
  TreeBuilder{*this, words, root, budget}.build();
  if (error_offset_ || !ts_node_has_error(root)) return;
  // What is missing is a hidden token, such as a newline: blame the innermost node that lacks it.
  TSNode blamed = root;
  for (TSNode inner = root; !ts_node_is_null(inner);) {
    blamed = inner;
    TSTreeCursor cursor = ts_tree_cursor_new(blamed);
    bool is_on_child = ts_tree_cursor_goto_first_child(&cursor);
    while (is_on_child && !ts_node_has_error(ts_tree_cursor_current_node(&cursor))) {
      is_on_child = ts_tree_cursor_goto_next_sibling(&cursor);
    }
    inner = is_on_child ? ts_tree_cursor_current_node(&cursor) : TSNode{};
    ts_tree_cursor_delete(&cursor);
  }
  error_offset_ = ts_node_start_byte(blamed);
  damage_ = 1;
}

std::optional<std::string> Tree::syntax_error() const {
  if (!error_offset_) return std::nullopt;
  return concat("syntax error on line ",
                std::to_string(1 + std::ranges::count(code_.substr(0, *error_offset_), '\n')));
}

std::string readable_copy(std::string_view code) {
  std::string readable{code};
  for (auto at = code.find(kUnknownPart); at != std::string::npos; at = code.find(kUnknownPart, at + 1))
    readable[at] = 'Q';
  for (auto at = code.find('\r'); at != std::string::npos; at = code.find('\r', at + 1)) {
    if (readable[at + 1] != '\n') readable[at] = '\n';
  }
  return readable;
}

}  // namespace blastwall::code
