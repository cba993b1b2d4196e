// Parameter expansion.

#include <array>
#include <utility>

#include "inspect/shell/eval/expander.hpp"
#include "inspect/shell/eval/string_operations.hpp"

namespace blastwall::shell {
namespace {

// Where these point if they are set at all, as a rule. All are beneath the home folder.
constexpr auto kUsualPaths = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"XDG_CONFIG_HOME", "/.config"},
    {"XDG_CACHE_HOME", "/.cache"},
    {"XDG_DATA_HOME", "/.local/share"},
    {"XDG_STATE_HOME", "/.local/state"},
    {"ZDOTDIR", ""},
    {"GNUPGHOME", "/.gnupg"},
    {"DOCKER_CONFIG", "/.docker"},
    {"CLOUDSDK_CONFIG", "/.config/gcloud"},
    {"AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials"},
});

Word usual_value(std::string_view name, const std::string& home) {
  const auto* row = std::ranges::find(kUsualPaths, name, [](const auto& entry) { return entry.first; });
  return row == kUsualPaths.end() || home.empty() ? unknown_word() : literal(concat(home, row->second));
}

bool selects_all(std::string_view text) { return text == "@" || text == "*"; }

/// Whether a list has items that can't be counted, which makes the position of each uncertain.
bool has_unknown_length(const std::vector<Word>& items) { return !items.empty() && !items.back().is_known(); }

std::optional<std::vector<Word>> item_at(const Value& value, const std::string& key) {
  const auto size = static_cast<long>(value.items.size());
  long index = size;
  if (!value.keys.empty()) {
    index = std::ranges::find(value.keys, key) - value.keys.begin();
  } else if (const auto number = to_number(key)) {
    index = *number < 0 ? size + *number : *number;
    if (index >= size && !has_unknown_length(value.items)) return std::vector<Word>{};
  }
  return std::vector{index >= 0 && index < size ? value.items[index] : unknown_word()};
}

}  // namespace

void Expander::add_parameter(const Part& part) {
  static constinit const Expansion kPlain;
  const Expansion& expansion = part.expansion ? *part.expansion : kPlain;
  std::optional<Budget::Level> level;
  if (part.expansion) level.emplace(shell_.budget());

  std::optional<std::string> subscript;
  if (!expansion.subscript.empty()) subscript = value(shell_, expansion.subscript).text;
  const std::string name = resolve_name(part);
  const std::string_view selector = subscript ? *subscript : name;
  Items items = look_up(name, subscript);

  const bool reveals = use_ == Use::value && expansion.prefix != '#' && !expansion.operation.ends_with('+');
  if (!items && reveals && is_name(name)) shell_.read_variable(name);
  if (add_default(part, items)) return;
  if (!items) items = std::vector{usual_value(name, shell_.surroundings().home)};
  if (expansion.prefix == '#') items = std::vector{unknown_word()};
  apply(expansion, name, selects_all(selector), *items);
  add_items(*items, selector == "@" || (selector == "*" && !part.quoted), part.quoted);
}

std::string Expander::resolve_name(const Part& part) {
  if (!part.expansion || part.expansion->prefix != '!') return std::string{part.text};
  const Items target = look_up(part.text, std::nullopt);
  const bool lists_names = !part.expansion->subscript.empty() || selects_all(part.expansion->operation);
  return target && target->size() == 1 && !lists_names ? target->front().text : std::string{kUnknownText};
}

Expander::Items Expander::look_up(std::string_view name, const std::optional<std::string>& subscript) {
  const int position = to_number(name).value_or(0);
  const bool is_argument = position > 0 || selects_all(name);
  if (!is_argument && !is_name(name) && name != "0") return std::nullopt;
  if (name == "PWD") name = kWorkingFolder;
  const ValuePointer value = shell_.variables().get(is_argument ? kArguments : name);
  if (!value) return std::nullopt;
  if (value->left_over && value->items[0].text.empty()) maybe_empty_ = true;
  if (position > 0) return item_at(*value, std::to_string(position - 1));
  if (is_argument || (subscript && selects_all(*subscript))) return value->items;
  return item_at(*value, subscript.value_or("0"));
}

/// Handles `:-`, `:=` and `:+`. When the variable may or may not be set, the operand is what can be judged.
bool Expander::add_default(const Part& part, const Items& items) {
  if (!part.expansion || part.expansion->operation.find_first_of("-=+") == kNowhere) return false;
  const std::string_view operation = part.expansion->operation;
  const std::string text = items ? joined(*items) : std::string{kUnknownText};
  const bool is_missing = items && (items->empty() || (operation[0] == ':' && text.empty()));
  const bool is_alternative = operation.ends_with('+');
  if (is_alternative ? is_missing : !is_missing && text != kUnknownText) {
    if (is_alternative) add_result({}, part.quoted);
    return is_alternative;
  }
  if (operation.ends_with('=') && is_name(part.text)) {
    const Word assigned = value(shell_, part.expansion->operand);
    // A variable that the environment may have set still counts as read later.
    if (items || use_ == Use::value) {
      shell_.variables().set(part.text, assigned);
    } else {
      shell_.variables().set_alternatives(part.text,
                                          {std::make_shared<const Value>(Value{{assigned}}), nullptr});
    }
    add_result(assigned, part.quoted);
  } else if (part.expansion->operand.empty()) {
    add_result(is_missing ? Word{} : unknown_word(), part.quoted);
  } else {
    const Use use = std::exchange(use_, operation.ends_with('-') ? use_ : Use::value);
    add_parts(part.expansion->operand, true);
    use_ = use;
  }
  return true;
}

void Expander::apply(const Expansion& expansion, std::string_view name, bool is_list,
                     std::vector<Word>& items) {
  const std::string_view operation = expansion.operation;
  if (operation.empty() || operation.find_first_of("-=+") != kNowhere) return;
  const Word operand = pattern(shell_, expansion.operand);
  const std::string replacement = value(shell_, expansion.replacement).text;
  if (operation.ends_with('?')) return;
  if (operation != ":" || !is_list) {
    for (Word& item : items) item = apply_operation(item, operation, operand, replacement, shell_.budget());
    return;
  }
  if (selects_all(name)) items.insert(items.begin(), unknown_word());  // Arguments count from $0.
  const auto range = to_range(operand.text, items.size());
  if (!range || (range->length == 0 && has_unknown_length(items))) {
    items = {unknown_word()};
    return;
  }
  const Words selected = Words{items}.subspan(range->from, range->length);
  items = std::vector<Word>(selected.begin(), selected.end());
}

void Expander::add_items(const std::vector<Word>& items, bool separately, bool quoted) {
  if (items.empty() && !separately) add_result({}, quoted);
  for (const Word& item : items) {
    if (&item != items.data()) {
      if (separately && mode_ == Mode::fields) {
        end_field();
      } else {
        add(literal(" "));
      }
    }
    add_result(item, quoted);
  }
}

}  // namespace blastwall::shell
