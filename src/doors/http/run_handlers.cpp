#include "doors/http/handlers.hpp"
#include "engine/transactions.hpp"
#include "gate/provenance.hpp"
#include "policy/settings.hpp"
#include "service/service.hpp"
#include "store/replicas.hpp"

namespace blastwall::http {
namespace {

constexpr std::size_t kLongestList = 256;

Result<service::ServerPolicy::Wish> read_wish(const net::Exchange& exchange) {
  BW_TRY(Fields fields, Fields::of_body(exchange));
  service::ServerPolicy::Wish wish{{.tier = fields.word("tier"),
                                    .workspace = fields.word("workspace"),
                                    .policy_file = fields.word("policy"),
                                    .tenant = fields.word("tenant"),
                                    .agent = fields.word("agent")}};
  Options& options = wish.options;
  for (const auto& [name, member] : service::kListOptions) {
    if (!fields.has(name)) continue;
    wish.names_given.emplace_back(name);
    options.*member = fields.list(name);
    if ((options.*member).size() > kLongestList)
      return fail(concat("\"", name, "\" has more than 256 entries"), Fault::invalid);
    for (const std::string& entry : options.*member) {
      if (entry.empty() || entry.size() > PATH_MAX)
        return fail(concat("each entry of \"", name, "\" must have 1 to 4,096 bytes"), Fault::invalid);
    }
  }
  for (const Setting& setting : all_settings()) {
    if (setting.name == "tier" || !fields.has(setting.name)) continue;
    const std::string name{setting.name};
    options.settings[name] = fields.setting(name);
  }
  if (const auto is_shadow = fields.flag("shadow")) {
    if (fields.has("force_enforce"))
      return fail(R"(give "shadow" or "force_enforce", not both)", Fault::invalid);
    options.settings["force_enforce"] = *is_shadow ? "false" : "true";
  }
  BW_CHECK(fields.finish());
  return wish;
}

/// Without a run, as the library's free functions: always on.
Result<bool> is_provenance_on(const Request& request, const std::string& named) {
  BW_TRY(const std::string run, request.service.whole_id(request.caller, IdKind::run,
                                                         named.empty() ? request.caller.run_id : named));
  if (run.empty()) return true;
  BW_TRY(const auto opened_run, request.service.open_run(request.caller, run));
  return uses_provenance(opened_run->policy());
}

}  // namespace

Result<> create_run(Request& request) {
  BW_TRY(const auto wish, read_wish(request.exchange));
  BW_TRY(const Json run, request.service.start_run(request.caller, wish));
  return request.reply(run, 201);
}

Result<> show_run(Request& request) {
  BW_TRY(const Json run, request.service.show_run(request.caller, request.id));
  return request.reply(run);
}

Result<> end_run(Request& request) {
  BW_TRY(const auto opened_run, request.service.open_run(request.caller, request.id));
  BW_CHECK(opened_run->end());
  BW_TRY(Json run, request.service.show_run(request.caller, request.id));
  const Policy& policy = opened_run->policy();
  BW_TRY(const std::string holder, other_holder_of_layers(policy.state_dir, policy.run_id));
  run["has_pending_changes"] = !holder.empty() || engine::has_pending_changes(*opened_run);
  return request.reply(run);
}

Result<> kill_run(Request& request) {
  BW_TRY(const auto run, request.service.open_run(request.caller, request.id));
  static_cast<void>(run->refresh());  // Another replica may have ended it, and then no kill is logged.
  BW_CHECK(run->kill());
  return show_run(request);
}

Result<> provenance_wrap(Request& request) {
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  fields.require("content");
  const auto type = read_provenance(fields.content("type"));
  const std::string source = fields.content("source");
  const std::string content = fields.content("content");
  const std::string run = fields.word("run");
  BW_CHECK(fields.finish());
  if (!type) return fail("\"type\" " + type.error().message, Fault::invalid);
  BW_TRY(const bool is_on, is_provenance_on(request, run));
  return request.reply({{"text", is_on ? wrap(*type, source, content) : content}});
}

Result<> provenance_trusted(Request& request) {
  constexpr std::size_t kLargestOffset = (std::size_t{1} << 53) - 1;
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  fields.require("context");
  fields.require("offset");
  const std::string context = fields.content("context");
  const std::size_t offset = fields.count("offset", 0, kLargestOffset).value_or(0);
  const std::string run = fields.word("run");
  BW_CHECK(fields.finish());
  BW_TRY(const bool is_on, is_provenance_on(request, run));
  const Result<> trusted = is_on ? require_trusted(context, offset) : Result<>{};
  return request.reply(
      {{"trusted", trusted.has_value()}, {"reason", trusted ? Json() : Json(trusted.error().message)}});
}

}  // namespace blastwall::http
