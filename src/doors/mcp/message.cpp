#include "doors/mcp/message.hpp"

#include "base/json.hpp"

namespace blastwall::mcp {
namespace {

tl::unexpected<Failure> invalid(std::string why, int code = kInvalidRequest) {
  return fail(std::move(why), RpcCode{code});
}

bool is_id(std::string_view value) { return value.find_first_of("\"-0123456789") == 0; }

}  // namespace

Result<Message> Message::read(std::string_view text) {
  if (trim(text).starts_with('[') && !elements_of(text).empty())
    return invalid("it is a batch; send each message by itself");
  auto fields = RawObject::read(without_bom(text));
  if (!fields)
    return invalid(fields.error().message, fields.error().is(Fault::invalid) ? kParseError : kInvalidRequest);
  Message message{std::move(*fields)};
  const RawObject& all = message.fields;
  message.method = all.string("method");
  if (all.has("method") + all.has("result") + (all.has("error") && all.get("error") != "null") != 1)
    return invalid("it must have one of method, result and error");
  if (!all.has("method")) return message;
  if (message.method.empty() || printable(message.method) != message.method ||
      trim(message.method) != message.method)
    return invalid("its method is no name");
  if (all.has("id") && !is_id(all.get("id"))) return invalid("its id must be a string or a number");
  if (const std::string_view params = all.get("params"); !params.empty() && params != "null") {
    // Nothing could judge the positions of an array.
    if (const auto read = all.read_member("params"); !read)
      return invalid("in its params, " + read.error().message);
  }
  return message;
}

Message Message::request(std::string_view id, std::string_view method, const RawObject& params) {
  Message message{{{"jsonrpc", quote("2.0")}}, std::string{method}};
  if (!id.empty()) message.fields.set("id", id);
  message.fields.set("method", quote(method)).set("params", params.text());
  return message;
}

Message Message::result(std::string_view id, const RawObject& result) {
  return {{{"jsonrpc", quote("2.0")}, {"id", std::string{id}}, {"result", result.text()}}};
}

Message Message::error(std::string_view id, int code, std::string_view text) {
  const RawObject error{{"code", std::to_string(code)}, {"message", quote(text)}};
  return {
      {{"jsonrpc", quote("2.0")}, {"id", id.empty() ? "null" : std::string{id}}, {"error", error.text()}}};
}

std::string key_of(std::string_view id) {
  if (id.starts_with('"')) return "\"" + string_in(id);
  return std::string{id.ends_with(".0") ? id.substr(0, id.size() - 2) : id};
}

Message refusal_of(std::string_view text, const Failure& failure) {
  std::string id{RawObject::of(text).get("id")};
  if (id.empty()) {
    const auto top_only = [](int depth, Json::parse_event_t, const Json&) { return depth < 2; };
    const Json loose = text.size() < 65536 ? Json::parse(text, top_only, false) : Json();
    if (loose.is_object() && loose.contains("id")) id = to_line(loose["id"]);
  }
  return Message::error(is_id(id) ? id : "", failure.rpc_code(),
                        "blastwall can't read the message: " + failure.message);
}

}  // namespace blastwall::mcp
