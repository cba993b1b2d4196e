#include "doors/mcp/raw_json.hpp"

#include <charconv>

#include "base/encoding.hpp"
#include "base/json.hpp"

namespace blastwall::mcp {
namespace {

constexpr int kDeepest = 1000;

/// Checks the grammar, and builds nothing. Each step returns false at a fault.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  bool is_at_end() { return peek() == '\0' && rest_.empty(); }
  bool is_too_deep() const { return is_too_deep_; }

  /// Calls `visit` with each key and value of an object, or with no key for an array.
  template <class Visit>
  bool container(char opening, int depth, const Visit& visit) {
    const bool is_object = opening == '{';
    const char closing = is_object ? '}' : ']';
    is_too_deep_ = depth >= kDeepest;
    if (is_too_deep_ || !take(opening)) return false;
    if (take(closing)) return true;
    do {
      const std::string_view key = is_object && peek() == '"' ? value(depth) : "";
      if (is_object && (key.empty() || !take(':'))) return false;
      const std::string_view found = value(depth + 1);
      if (found.empty()) return false;
      visit(key, found);
    } while (take(','));
    return take(closing);
  }

 private:
  char peek() {
    while (!rest_.empty() && contains(std::array{' ', '\t', '\r', '\n'}, rest_[0])) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }
  bool take(char wanted) { return peek() == wanted && word({&wanted, 1}); }
  bool word(std::string_view wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(wanted.size());
    return true;
  }
  bool digits() {
    const std::size_t count = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }

  bool number() {
    word("-");
    if ((!word("0") && !digits()) || (word(".") && !digits())) return false;
    if (!word("e") && !word("E")) return true;
    if (!word("+")) word("-");
    return digits();
  }

  bool string() {
    for (std::size_t at = 1; at < rest_.size() && static_cast<unsigned char>(rest_[at]) >= ' '; ++at) {
      if (rest_[at] == '"') {
        rest_.remove_prefix(at + 1);
        return true;
      }
      if (rest_[at] != '\\') continue;
      ++at;
      if (at == rest_.size() || !contains(std::string_view{"\"\\/bfnrtu"}, rest_[at])) return false;
      if (rest_[at] == 'u' &&
          rest_.substr(at + 1, 4).find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos)
        return false;
    }
    return false;
  }

  std::string_view value(int depth) {
    const char first = peek();
    const std::string_view start = rest_;
    bool is_valid = false;
    if (first == '{' || first == '[') {
      is_valid = container(first, depth, ignore);
    } else {
      is_valid = first == '"' ? string() : word("true") || word("false") || word("null") || number();
    }
    return is_valid ? start.substr(0, start.size() - rest_.size()) : "";
  }
  static void ignore(std::string_view, std::string_view) {}

  std::string_view rest_;
  bool is_too_deep_ = false;
};

unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
  return unit;
}

/// Go also takes the long s and the Kelvin sign for letters of ASCII.
std::string folded(std::string_view key) {
  std::string plain;
  while (!key.empty()) {
    const bool is_s = key.starts_with("\u017F");
    const bool is_k = key.starts_with("\u212A");
    plain += is_k ? 'k' : key[0];
    if (is_s) plain.back() = 's';
    key.remove_prefix(is_k ? 3 : 1 + is_s);
  }
  // A reader in C stops at a NUL.
  return lowercase(plain.substr(0, plain.find('\0')));
}

}  // namespace

RawObject::RawObject(std::initializer_list<std::pair<std::string_view, std::string>> members) {
  for (const auto& [key, value] : members) set(key, value);
}

RawObject::Piece RawObject::Piece::of(std::string whole) {
  auto shared = std::make_shared<const std::string>(std::move(whole));
  const std::string_view text = *shared;
  return {std::move(shared), text};
}

Result<RawObject> RawObject::read(std::string_view text) {
  BW_TRY(RawObject object, read_piece(Piece::of(std::string{text})));
  // They can only stand between tokens, and a reader of lines would see two messages.
  if (!contains(text, '\n') && !contains(text, '\r')) return object;
  std::string line{text};
  std::ranges::replace_if(line, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return read_piece(Piece::of(std::move(line)));
}

Result<RawObject> RawObject::read_piece(const Piece& piece) {
  RawObject object;
  Scanner scanner{piece.text};
  const auto add = [&](std::string_view key, std::string_view value) {
    object.members_.push_back({folded(string_in(key)), std::string{key}, {piece.whole, value}});
  };
  if (!scanner.container('{', 0, add) || !scanner.is_at_end())
    return scanner.is_too_deep() ? fail("it is nested deeper than the depth limit of 1,000")
                                 : fail("it is not a JSON object", Fault::invalid);
  Strings keys = object.keys();
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
    return fail(concat("the duplicate key \"", printable(shorten(*twice, 60)), "\" makes it ambiguous"));
  return object;
}

Result<RawObject> RawObject::read_member(std::string_view key) const { return read_piece(piece_at(key)); }

RawObject RawObject::of(std::string_view text) { return read(text).value_or(RawObject{}); }

RawObject::Piece RawObject::piece_at(std::string_view key) const {
  const auto found = std::ranges::find(members_, folded(key), &Member::folded);
  return found == members_.end() ? Piece{} : found->value;
}

std::string_view RawObject::get(std::string_view key) const { return piece_at(key).text; }

std::string RawObject::string(std::string_view key) const { return string_in(get(key)); }

Strings RawObject::keys() const {
  Strings keys;
  for (const Member& member : members_) keys.push_back(member.folded);
  return keys;
}

RawObject& RawObject::put(std::string_view key, Piece value) {
  const auto found = std::ranges::find(members_, folded(key), &Member::folded);
  if (found == members_.end()) {
    members_.push_back({folded(key), quote(key), std::move(value)});
  } else {
    found->value = std::move(value);
  }
  is_changed_ = true;
  return *this;
}

Result<> RawObject::change_objects(std::string_view key, const std::function<Result<>(RawObject&)>& change) {
  const Piece value = piece_at(key);
  std::string changed;
  std::string_view rest = value.text;
  const auto change_one = [&](std::string_view element) -> Result<> {
    if (!element.starts_with('{')) return {};
    BW_TRY(RawObject object, read_piece({value.whole, element}));
    BW_CHECK(change(object));
    if (!object.is_changed_) return {};
    changed.append(rest.begin(), element.begin());
    object.append_to(changed);
    rest = {element.end(), rest.end()};
    return {};
  };
  Result<> done = change_one(value.text);
  Scanner{value.text}.container('[', 0, [&](std::string_view /*key*/, std::string_view element) {
    if (done) done = change_one(element);
  });
  if (done && !changed.empty()) set(key, std::move(changed += rest));
  return done;
}

void RawObject::set_within(std::span<const std::string_view> path, std::string_view value) {
  if (path.size() == 1) return void(set(path[0], value));
  RawObject inner = object(path[0]);
  inner.set_within(path.subspan(1), value);
  set(path[0], inner.text());
}

RawObject& RawObject::set_at(std::initializer_list<std::string_view> path, std::string_view value) {
  set_within(path, value);
  return *this;
}

RawObject& RawObject::erase(std::string_view key) {
  is_changed_ |= std::erase_if(members_, [name = folded(key)](const Member& member) {
                   return member.folded == name;
                 }) > 0;
  return *this;
}

void RawObject::append_to(std::string& text) const {
  constexpr std::size_t kRoomForEnding = 8;
  std::size_t size = text.size() + kRoomForEnding;
  for (const Member& member : members_) size += member.key.size() + member.value.text.size() + 2;
  text.reserve(size);
  text += '{';
  for (const Member& member : members_)
    text.append(&member == members_.data() ? "" : ",")
        .append(member.key)
        .append(":")
        .append(member.value.text);
  text += '}';
}

std::string RawObject::text() const {
  std::string text;
  append_to(text);
  return text;
}

std::string string_in(std::string_view value) {
  std::string text;
  if (!value.starts_with('"')) return text;
  value = value.substr(1, value.size() - 2);
  text.reserve(value.size());
  for (std::size_t slash = 0; (slash = value.find('\\')) != std::string_view::npos;) {
    text += value.substr(0, slash);
    value.remove_prefix(slash);
    if (value[1] != 'u') {
      const std::size_t known = std::string_view{"bfnrt"}.find(value[1]);
      text += known == std::string_view::npos ? value[1] : "\b\f\n\r\t"[known];
      value.remove_prefix(2);
      continue;
    }
    unsigned character = escaped_unit(value);
    value.remove_prefix(6);
    if (const unsigned low = escaped_unit(value); character >> 10U == 0x36 && low >> 10U == 0x37) {
      character = 0x10000 + ((character & 0x3FFU) << 10U) + (low & 0x3FFU);
      value.remove_prefix(6);
    }
    append_utf8(text, character >> 11U == 0x1B ? kReplacement : character);
  }
  return text += value;
}

Strings elements_of(std::string_view value) {
  Strings elements;
  Scanner{value}.container('[', 0,
                           [&](std::string_view, std::string_view one) { elements.emplace_back(one); });
  return elements;
}

std::string quote(std::string_view text) { return to_line(text); }

std::string array_of(const Strings& values) { return concat("[", join(values, ","), "]"); }

}  // namespace blastwall::mcp
