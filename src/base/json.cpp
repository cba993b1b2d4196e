#include "base/json.hpp"

#include <vector>

#include "base/limits.hpp"
#include "base/plain_json.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

/// Builds the value in the same pass that checks it.
class StrictBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit StrictBuilder(Json& root) : slot_{&root} {}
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
    return refuse(concat("it is not valid JSON at byte ", std::to_string(position), ": ",
                         cause.substr(0, cause.find("; last read"))));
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
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    *slot_ = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() >= kMaxDepth) {
      return refuse(concat("it is nested deeper than the depth limit of ", std::to_string(kMaxDepth)));
    }
    place(std::move(container));
    open_.push_back(slot_);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  Json* slot_;
  std::vector<Json*> open_;
  std::string problem_;
};

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return fail("it contains a NUL byte");
  Json value;
  if (StrictBuilder quick{value}; read_plain_json(text, quick)) return value;
  StrictBuilder builder{value};
  if (!Json::sax_parse(text, &builder)) return fail(builder.problem());
  return value;
}

std::string to_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace blastwall
