#include "doors/http/request.hpp"

#include <cmath>

#include "base/encoding.hpp"
#include "base/escaping.hpp"
#include "base/host.hpp"
#include "policy/settings.hpp"

namespace blastwall::http {
namespace {

constexpr std::size_t kLongestWord = 4096;

std::vector<net::Field> fields_for(std::string_view type) {
  return {{"Content-Type", std::string{type}}, {"Cache-Control", "no-store"}};
}

std::string_view code_of(int status) {
  constexpr auto kCodes = std::to_array<std::pair<int, std::string_view>>({{401, "unauthorized"},
                                                                           {403, "forbidden"},
                                                                           {404, "not_found"},
                                                                           {405, "method_not_allowed"},
                                                                           {408, "timeout"},
                                                                           {409, "conflict"},
                                                                           {413, "too_large"},
                                                                           {415, "unsupported_media_type"},
                                                                           {431, "too_large"},
                                                                           {500, "internal"},
                                                                           {503, "unavailable"}});
  const auto* found = std::ranges::find(kCodes, status, &std::pair<int, std::string_view>::first);
  return found == kCodes.end() ? "invalid_request" : found->second;
}

Result<std::string> read_query_part(std::string text) {
  for (std::size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    const std::string digits = lowercase(text.substr(at + 1, 2));
    if (digits.size() < 2 || digits == "00" ||
        digits.find_first_not_of("0123456789abcdef") != std::string::npos)
      return fail("in the query, % must be followed by two hexadecimal digits, and not by 00",
                  Fault::invalid);
  }
  std::ranges::replace(text, '+', ' ');
  std::string plain = percent_decoded(text);
  if (!is_utf8(plain)) return fail("the query must be UTF-8", Fault::invalid);
  return plain;
}

}  // namespace

int status_of(const Failure& failure) {
  constexpr auto kStatuses = std::to_array<std::pair<Fault, int>>({{Fault::invalid, 400},
                                                                   {Fault::unknown_caller, 401},
                                                                   {Fault::forbidden, 403},
                                                                   {Fault::missing, 404},
                                                                   {Fault::conflict, 409}});
  for (const auto& [fault, status] : kStatuses) {
    if (failure.is(fault)) return status;
  }
  return failure.http_status() / 100 == 4 ? failure.http_status() : 503;
}

Json error_body(int status, std::string_view message) {
  return {{"error", {{"code", code_of(status)}, {"message", message}}}};
}

void send_json(net::Exchange& exchange, int status, const Json& body, std::vector<net::Field> fields) {
  std::ranges::move(fields_for("application/json"), std::back_inserter(fields));
  if (status == 503) fields.push_back({"Retry-After", "1"});
  exchange.reply(status, std::move(fields), to_line(body) + "\n");
}

Result<> Request::reply(const Json& body, int its_status) {
  status = its_status;
  send_json(exchange, status, body);
  return {};
}

Result<> Request::reply_text(std::string_view type, std::string_view text) {
  status = 200;
  exchange.reply(status, fields_for(type), text);
  return {};
}

void Request::begin(std::string_view type) {
  status = 200;
  exchange.begin(status, fields_for(type));
}

Result<Fields> Fields::of_body(const net::Exchange& exchange) {
  const std::string_view text = trim(without_bom(exchange.body));
  auto values = parse_json(text.empty() ? "{}" : text);
  if (!values) return fail("the body can't be read: " + values.error().message, Fault::invalid);
  if (!values->is_object()) return fail("the body must be a JSON object", Fault::invalid);
  return Fields{std::move(*values), false};
}

Result<Fields> Fields::of_query(const net::Exchange& exchange) {
  const std::string_view query = std::string_view{exchange.head.target}.substr(exchange.path().size());
  Json values = Json::object();
  for (const std::string_view pair : split(query.substr(query.empty() ? 0 : 1), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    BW_TRY(const std::string name, read_query_part(std::string{pair.substr(0, equals)}));
    if (values.contains(name))
      return fail(concat("\"", shorten(name, 80), "\" is in the query twice"), Fault::invalid);
    BW_TRY(values[name], read_query_part(std::string{pair.substr(std::min(equals + 1, pair.size()))}));
  }
  return Fields{std::move(values), true};
}

Json* Fields::find(std::string_view name) {
  if (!contains(known_, name)) known_.emplace_back(name);
  const auto found = values_.find(name);
  return found == values_.end() || found->is_null() ? nullptr : &*found;
}

void Fields::expect(std::string_view name, std::string_view what) {
  if (fault_.empty()) fault_ = concat("\"", name, "\" must be ", what);
}

bool Fields::has(std::string_view name) { return find(name) != nullptr; }

void Fields::require(std::string_view name) {
  if (!has(name)) expect(name, "given");
}

std::string Fields::content(std::string_view name) {
  const Json* value = find(name);
  if (value != nullptr && value->is_string()) return *value;
  if (value != nullptr) expect(name, "a string");
  return {};
}

std::string Fields::word(std::string_view name) {
  std::string text = content(name);
  if (has(name) && (text.empty() || text.size() > kLongestWord || text.find('\0') != std::string::npos))
    expect(name, "a string of 1 to 4,096 bytes, without NUL");
  return text;
}

std::string Fields::one_of(std::string_view name, std::span<const std::string_view> choices) {
  std::string text = lowercase(content(name));
  if (has(name) && !contains(choices, text))
    expect(name, "one of " + join(Strings{choices.begin(), choices.end()}, ", "));
  return text;
}

Strings Fields::list(std::string_view name) {
  const Json* value = find(name);
  if (value == nullptr) return {};
  const auto is_text = [](const Json& item) {
    return item.is_string() && item.get_ref<const std::string&>().find('\0') == std::string::npos;
  };
  if (value->is_array() && std::ranges::all_of(*value, is_text)) return value->get<Strings>();
  expect(name, "a list of strings without NUL");
  return {};
}

std::string Fields::setting(std::string_view name) {
  const Json* value = find(name);
  return value != nullptr && (value->is_number() || value->is_boolean()) ? to_line(*value) : word(name);
}

std::optional<bool> Fields::flag(std::string_view name) {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  const Json parsed = is_query_ ? parse_json(lowercase(content(name))).value_or(Json()) : *value;
  if (parsed.is_boolean()) return parsed.get<bool>();
  expect(name, "true or false");
  return std::nullopt;
}

std::optional<double> Fields::number(std::string_view name, double least, double most) {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  const Json parsed = is_query_ ? parse_json(content(name)).value_or(Json()) : *value;
  if (parsed.is_number() && parsed.get<double>() >= least && parsed.get<double>() <= most)
    return parsed.get<double>();
  const auto shown = [](double bound) {
    return bound == std::floor(bound) ? std::to_string(std::llround(bound)) : to_line(bound);
  };
  expect(name, concat("a number from ", shown(least), " to ", shown(most)));
  return std::nullopt;
}

std::optional<std::size_t> Fields::count(std::string_view name, std::size_t least, std::size_t most) {
  const auto value = number(name, static_cast<double>(least), static_cast<double>(most));
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) expect(name, "a whole number");
  return static_cast<std::size_t>(*value);
}

Result<> Fields::finish() const {
  for (const auto& entry : values_.items()) {
    if (!contains(known_, entry.key()))
      return fail(
          concat("there is no field \"", shorten(entry.key(), 80), "\"", suggestion(entry.key(), known_)),
          Fault::invalid);
  }
  if (!fault_.empty()) return fail(fault_, Fault::invalid);
  return {};
}

}  // namespace blastwall::http
