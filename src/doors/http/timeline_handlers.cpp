#include "doors/http/handlers.hpp"
#include "engine/resume.hpp"
#include "engine/transactions.hpp"
#include "reports/otlp.hpp"
#include "reports/timeline.hpp"
#include "service/service.hpp"

namespace blastwall::http {
namespace {

using service::Errand;

constexpr std::size_t kHighestCall = (std::size_t{1} << 53U) - 1;
constexpr std::size_t kMostHostsAtOnce = 256;

Errand errand_for(const Request& request, const char* verb) {
  return {.verb = verb, .caller = request.caller, .id = request.id};
}

Result<> reply_with_applied(Request& request, const Errand& errand) {
  BW_TRY(Json done, request.service.perform(errand));
  if (!done.contains("conflicts")) return request.reply(done);
  Applied refused;
  for (const Json& conflict : done["conflicts"])
    refused.conflicts.push_back({text_at(conflict, "path"), text_at(conflict, "reason")});
  Json body =
      error_body(409, concat(done["changes"] == 0 ? "nothing was changed: " : "only the commit was undone: ",
                             join(conflicts_of(refused), "; ")));
  body["conflicts"] = std::move(done["conflicts"]);
  return request.reply(body, 409);
}

Result<> undo_or_redo(Request& request, const char* verb) {
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  Errand errand = errand_for(request, verb);
  errand.call = fields.count("call", 1, kHighestCall);
  errand.all = errand.verb == "undo" && fields.flag("all").value_or(false);
  errand.force = fields.flag("force").value_or(false);
  BW_CHECK(fields.finish());
  if (errand.call && errand.all) return fail(R"(give "call" or "all", not both)", Fault::invalid);
  return reply_with_applied(request, errand);
}

/// The answer is sent afterwards, so that a slow client keeps no other from the log.
Result<Json> from_log(Request& request, const std::function<Result<Json>(const RunLog&)>& read) {
  Json answer;
  BW_CHECK(request.service.read_log(request.caller, request.id, [&](const RunLog& log) -> Result<> {
    BW_TRY(answer, read(log));
    return {};
  }));
  return answer;
}

}  // namespace

Result<> list_log(Request& request) {
  BW_TRY(Fields fields, Fields::of_query(request.exchange));
  TimelineQuery query{.only = fields.one_of("only", kTimelineSorts),
                      .text = fields.word("text"),
                      .cursor = fields.word("cursor"),
                      .newest_first = fields.one_of("order", kOrders) == "newest"};
  query.limit = fields.count("limit", 1, kLargestPage).value_or(query.limit);
  query.most_paths = fields.count("max_paths", 0, kHighestCall).value_or(query.most_paths);
  BW_CHECK(fields.finish());
  BW_TRY(const Json page, from_log(request, [&](const RunLog& log) {
           return timeline_page(log, query).map([](Page<Json> rows) {
             Json body{{"next", or_null(rows.next)}};
             body["items"] = std::move(rows.items);
             return body;
           });
         }));
  return request.reply(page);
}

Result<> summarize_log(Request& request) {
  BW_TRY(Json summary, from_log(request, timeline_summary));
  BW_TRY(Waits waits, request.service.waits({.run = request.id}));
  BW_TRY(const std::string latest, engine::latest_successor(request.service.store(), request.id));
  summary["waits_for"] = waits[request.id];
  summary["resumed_as"] = latest == request.id ? Json() : Json(latest);
  return request.reply(summary);
}

Result<> export_log(Request& request) {
  BW_TRY(const Json trace, from_log(request, otlp_of));
  return request.reply(trace);
}

Result<> diff(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  Errand errand = errand_for(request, "diff");
  errand.call = query.count("call", 1, kHighestCall);
  BW_CHECK(query.finish());
  BW_TRY(const Json body, request.service.perform(errand));
  return request.reply(body);
}

Result<> commit(Request& request) { return reply_with_applied(request, errand_for(request, "commit")); }

Result<> rollback(Request& request) {
  BW_CHECK(request.service.perform(errand_for(request, "rollback")));
  return show_run(request);
}

Result<> undo(Request& request) { return undo_or_redo(request, "undo"); }
Result<> redo(Request& request) { return undo_or_redo(request, "redo"); }

Result<> allow(Request& request) {
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  const Strings hosts = fields.list("hosts");
  BW_CHECK(fields.finish());
  if (hosts.empty() || hosts.size() > kMostHostsAtOnce)
    return fail(R"("hosts" must be a list of 1 to 256 hosts)", Fault::invalid);
  BW_TRY(const Json granted, request.service.allow(request.caller, request.id, hosts));
  return request.reply(granted);
}

Result<> resume(Request& request) {
  BW_TRY(Json run, request.service.perform(errand_for(request, "resume")));
  // Here, so that no token passes through the database.
  if (!request.caller.is_local) {
    BW_TRY(const Json made,
           request.service.tokens().create({service::Role::run, {}, text_at(run, "id")}, ""));
    run["token"] = made["token"];
  }
  return request.reply(run, 201);
}

Result<> show_proposal(Request& request) {
  BW_TRY(const Json proposal, request.service.perform(errand_for(request, "show_proposal")));
  return request.reply(proposal);
}

Result<> approve_proposal(Request& request) {
  BW_TRY(const Json proposal, request.service.perform(errand_for(request, "approve")));
  return request.reply(proposal);
}

Result<> deny_proposal(Request& request) {
  BW_TRY(const Json proposal, request.service.answer(request.caller, request.id, false));
  return request.reply(proposal);
}

}  // namespace blastwall::http
