#include "gate/call_reader.hpp"

#include <cmath>

#include "base/json_keys.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "gate/provenance.hpp"

namespace blastwall {
namespace {

Result<Call> checked_call(std::string tool, Json args, double cost_usd) {
  if (trim(tool).empty() || tool.find('\0') != std::string::npos)
    return fail("\"tool\" must be a tool's name");
  if (args.is_null()) args = Json::object();
  if (!args.is_object()) return fail("\"args\" must be an object");
  if (!std::isfinite(cost_usd) || cost_usd < 0) return fail("\"cost_usd\" must be a number, 0 or more");
  return Call{std::move(tool), std::move(args), cost_usd};
}

Result<Call> call_from(Json& fields) {
  const Json& tool = fields["tool"];
  const Json& cost = fields["cost_usd"];
  double cost_usd = cost.is_null() ? 0 : NAN;
  if (cost.is_number()) cost_usd = cost.get<double>();
  BW_TRY(Call call,
         checked_call(tool.is_string() ? tool.get<std::string>() : "", std::move(fields["args"]), cost_usd));
  if (const Json& name = fields["provenance"]; !name.is_null()) {
    const auto provenance = read_provenance(name.is_string() ? name.get<std::string>() : "");
    if (!provenance) return fail("\"provenance\" " + provenance.error().message);
    call.provenance = *provenance;
  }
  return call;
}

}  // namespace

CallLine read_call_line(std::string_view line) {
  if (line.size() > kMaxCallBytes) return {.call = call_too_large()};
  auto fields = parse_json(line);
  if (!fields) return {.call = tl::unexpected(fields.error())};
  if (!fields->is_object()) return {.call = fail("it is not a JSON object")};
  if (auto respelt = respell_keys(*fields, {"tool", "args", "cost_usd", "provenance"}); !respelt)
    return {.call = tl::unexpected(respelt.error())};
  // It is only echoed, so with two the one in lower case serves.
  if (!fields->contains("id")) static_cast<void>(respell_keys(*fields, {"id"}).has_value());
  return {std::move((*fields)["id"]), call_from(*fields)};
}

Result<Call> make_call(std::string_view tool, std::string_view args_json, double cost_usd) {
  if (tool.size() + args_json.size() > kMaxCallBytes) return call_too_large();
  BW_TRY(Json args, parse_json(args_json));
  return checked_call(std::string{tool}, std::move(args), cost_usd);
}

}  // namespace blastwall
