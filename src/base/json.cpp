#include "base/json.hpp"

#include <vector>

#include "base/encoding.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

/// In memory, an empty object takes thirty times its text.
constexpr std::size_t kMostValues = 2'000'000;

/// `position` counts from 1.
std::string place_in(std::string_view text, std::size_t position) {
  if (trim(text).find('\n') == std::string_view::npos) return concat("byte ", std::to_string(position));
  const std::string_view before = text.substr(0, position - 1);
  return concat("line ", std::to_string(std::ranges::count(before, '\n') + 1), ", column ",
                std::to_string(position - (before.rfind('\n') + 1)));
}

/// What people write where the parser stopped, if it is one of those things.
std::string_view common_slip(std::string_view text, std::size_t position) {
  const std::string_view before = trim(text.substr(0, position - 1));
  const std::string_view rest = text.substr(std::min(position - 1, text.size()));
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#'))
    return "a comment is not allowed here";
  if (before.ends_with(',') && rest.find_first_of("]}") == 0) return "a comma must not come before ] or }";
  if (before.ends_with('}') && text.substr(0, position - 1).ends_with('\r') && rest.starts_with('{'))
    return "a line ends in CR alone; save it with LF or CRLF";
  if (rest.starts_with('\'') || rest.starts_with("\u201c")) return "a string needs straight double quotes";
  return {};
}

/// Builds the value in the same pass that checks it.
class StrictBuilder final : public nlohmann::json_sax<Json> {
 public:
  StrictBuilder(std::string_view text, Json& root) : text_{text}, slot_{&root} {}
  const std::string& problem() const { return problem_; }

  bool null() override { return place(nullptr); }
  bool boolean(bool value) override { return place(value); }
  bool number_integer(number_integer_t value) override { return place(value); }
  bool number_unsigned(number_unsigned_t value) override { return place(value); }
  bool number_float(number_float_t value, const string_t&) override { return place(value); }
  bool string(string_t& value) override { return has_no_nul(value) && place(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Json::object()); }
  bool start_array(std::size_t) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!has_no_nul(name)) return false;
    const auto [entry, is_new] = open_.back()->get_ref<Json::object_t&>().try_emplace(name);
    slot_ = &entry->second;
    return is_new || refuse(concat("the duplicate key \"", shorten(name, 60), "\" makes it ambiguous"));
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception& error) override {
    std::string_view cause = error.what();
    const auto start = cause.find(" - ");
    cause = start == std::string_view::npos ? "a number is out of range" : cause.substr(start + 3);
    cause = cause.substr(0, cause.find("; last read"));
    // Within a string, such characters are its own.
    const std::string_view slip = cause.starts_with("invalid string") ? "" : common_slip(text_, position);
    if (!slip.empty()) cause = slip;
    return refuse(concat("it is not valid JSON at ", place_in(text_, position), ": ", cause));
  }

 private:
  bool refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }
  bool has_no_nul(const std::string& text) {
    return text.find('\0') == std::string::npos || refuse("it contains a NUL character");
  }
  bool place(Json value) {
    if (++values_ > kMostValues) return refuse("it has more than the limit of 2,000,000 values");
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    *slot_ = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() >= kMaxDepth) {
      return refuse(concat("it is nested deeper than the depth limit of ", std::to_string(kMaxDepth)));
    }
    if (!place(std::move(container))) return false;
    open_.push_back(slot_);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  Json* slot_;
  std::vector<Json*> open_;
  std::size_t values_ = 0;
  std::string problem_;
};

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return fail(kHoldsNul);
  Json value;
  StrictBuilder builder{text, value};
  if (!Json::sax_parse(text, &builder)) return fail(builder.problem());
  return value;
}

const Json& member_at(const Json& value, std::string_view key) {
  static const Json nothing;
  const auto found = value.find(key);
  return found == value.end() ? nothing : *found;
}

const std::string& text_at(const Json& value) {
  static const std::string nothing;
  return value.is_string() ? value.get_ref<const std::string&>() : nothing;
}

std::string to_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace blastwall
