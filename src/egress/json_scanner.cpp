#include "egress/json_scanner.hpp"

#include <algorithm>
#include <charconv>

namespace blastwall::egress {
namespace {

constexpr std::string_view kDataField = "data:";

/// The length of the start of `text` that has neither character.
std::size_t length_before(std::string_view text, char first, char second) {
  return std::ranges::find_if(text, [=](char c) { return c == first || c == second; }) - text.begin();
}

}  // namespace

void JsonScanner::scan(std::string_view part) {
  if (framing_ == Framing::undecided) {
    part.remove_prefix(std::min(part.size(), part.find_first_not_of(" \t\r\n\xEF\xBB\xBF")));
    if (part.empty()) return;
    framing_ = part.front() == '{' || part.front() == '[' ? Framing::plain : Framing::events;
  }
  if (framing_ == Framing::plain) {
    scan_json(part);
  } else {
    scan_events(part);
  }
}

void JsonScanner::scan_events(std::string_view part) {
  while (!part.empty()) {
    const char c = part.front();
    std::size_t length = 1;
    if (c == '\r' || c == '\n') {
      if (c == '\r' || !after_carriage_return_) end_line();
    } else if (line_start_.size() < kDataField.size()) {
      line_start_ += c;
    } else {
      length = length_before(part, '\r', '\n');
      if (line_start_ == kDataField) scan_json(part.substr(0, length));
    }
    after_carriage_return_ = c == '\r';
    part.remove_prefix(length);
  }
}

void JsonScanner::end_line() {
  // A blank line ends the event, so a broken one can't spoil the next.
  if (line_start_.empty()) {
    place_ = Place::between;
    depth_ = 0;
    path_.clear();
    forget_token();
  }
  line_start_.clear();
}

void JsonScanner::scan_json(std::string_view part) {
  while (!part.empty()) {
    if (place_ == Place::string) {
      const std::size_t length = length_before(part, '"', '\\');
      keep(part.substr(0, length));
      if (length == part.size()) return;
      part.remove_prefix(length);
      place_ = part.front() == '"' ? Place::between : Place::escape;
    } else if (place_ == Place::between) {
      scan_between(part.front());
    } else {
      scan_escape(part.front());
    }
    part.remove_prefix(1);
  }
}

void JsonScanner::scan_between(char c) {
  switch (c) {
    case '"':
      forget_token();
      is_string_ = true;
      place_ = Place::string;
      break;
    case ':':
      end_key();
      break;
    case '{':
      forget_token();
      if (depth_ < kMaxNamedDepth) path_sizes_.at(depth_) = path_.size();
      ++depth_;
      break;
    case '}':
      end_value();
      if (depth_ == 0) break;
      if (--depth_ < kMaxNamedDepth) path_.resize(path_sizes_.at(depth_));
      if (depth_ > 0) listener_.on_object_end(path_);
      if (depth_ == 0) listener_.on_document_end();
      break;
    case ',':
    case ']':
      end_value();
      break;
    case '[':
    case ' ':
    case '\t':
    case '\r':
    case '\n':
      break;
    default:
      keep({&c, 1});
  }
}

/// Decodes what the names of fields and models can hold. Other characters only need to be counted.
void JsonScanner::scan_escape(char c) {
  if (place_ == Place::escape) {
    hex_digits_.clear();
    place_ = c == 'u' ? Place::code_point : Place::string;
    if (c != 'u') keep(c == '/' ? "/" : "?");
    return;
  }
  hex_digits_ += c;
  if (hex_digits_.size() < 4) return;
  unsigned code = 0;
  std::from_chars(hex_digits_.data(), hex_digits_.data() + hex_digits_.size(), code, 16);
  const char ascii = static_cast<char>(code);
  keep(code < 0x80 ? std::string_view(&ascii, 1) : "???");
  place_ = Place::string;
}

void JsonScanner::keep(std::string_view text) {
  text_.append(text.substr(0, kMaxText - text_.size()));
  size_ += text.size();
}

void JsonScanner::end_key() {
  if (depth_ > 0 && depth_ <= kMaxNamedDepth) {
    path_.resize(path_sizes_.at(depth_ - 1));
    if (depth_ > 1) path_ += '.';
    std::ranges::replace(text_, '.', '?');  // One key must not pass for two.
    path_ += text_;
  }
  forget_token();
}

void JsonScanner::end_value() {
  if (depth_ > 0 && size_ > 0) listener_.on_value({path_, text_, size_, is_string_});
  forget_token();
}

void JsonScanner::forget_token() {
  text_.clear();
  size_ = 0;
  is_string_ = false;
}

}  // namespace blastwall::egress
