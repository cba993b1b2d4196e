#include "base/encoding.hpp"

#include <iconv.h>
#include <utf8.h>

#include <cerrno>
#include <system_error>

#include <utility>
#include "base/text.hpp"

namespace blastwall {

void TextDecoder::append(std::string_view bytes, bool is_last, std::string& text) {
  undecoded_ += bytes;
  if (!has_begun_ && undecoded_.size() < 2 && !is_last) return;
  if (!std::exchange(has_begun_, true) &&
      (undecoded_.starts_with("\xFF\xFE") || undecoded_.starts_with("\xFE\xFF"))) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      throw std::system_error{errno, std::generic_category(), "iconv has no UTF-16"};
    converter_.reset(converter, iconv_close);
  }
  if (converter_) {
    std::string converted(2 * undecoded_.size(), '\0');
    char* from = undecoded_.data();
    char* to = converted.data();
    std::size_t unread = undecoded_.size();
    std::size_t room = converted.size();
    const bool is_broken = iconv(converter_.get(), &from, &unread, &to, &room) == kNowhere && errno == EILSEQ;
    text.append(converted.data(), to);
    undecoded_.erase(0, undecoded_.size() - unread);
    // The rest then passes unchanged, and its NULs get it refused.
    if (is_broken) converter_.reset();
  }
  if (!converter_ || is_last) text += std::exchange(undecoded_, {});
}

std::string decoded(std::string_view bytes) {
  std::string text;
  TextDecoder{}.append(bytes, true, text);
  text.erase(0, text.size() - without_bom(text).size());
  return text;
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

char32_t take_character(std::string_view& text) {
  const std::string_view head = text.substr(0, 4);
  const char* end = head.begin();
  const bool is_valid = utf8::find_invalid(head.begin(), head.end()) != head.begin();
  const char32_t character = is_valid ? utf8::unchecked::next(end) : kReplacement;
  text.remove_prefix(is_valid ? end - head.begin() : 1);
  return character;
}

void append_utf8(std::string& text, char32_t character) {
  utf8::unchecked::append(character, std::back_inserter(text));
}

}  // namespace blastwall
