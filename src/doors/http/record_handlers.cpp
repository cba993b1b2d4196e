#include <cerrno>

#include "doors/http/handlers.hpp"
#include "engine/decisions.hpp"
#include "engine/proposals.hpp"
#include "reports/learning.hpp"
#include "reports/report.hpp"
#include "service/service.hpp"

namespace blastwall::http {
namespace {

using service::Role;

Result<std::string> read_time(Fields& query, std::string_view name) {
  if (!query.has(name)) return {};
  auto time = name == "until" ? read_until(query.word(name)) : read_since(query.word(name));
  if (!time)
    return fail(concat("\"", name, "\" must be a date, a time as in RFC 3339, or an age such as 24h"),
                Fault::invalid);
  return time;
}

/// Adds what every selection takes, and limits it to what the caller may see.
Result<Filter> read_selection(const Request& request, Fields& query, Filter filter) {
  if (query.has("tenant")) filter.tenant = query.word("tenant");
  filter.run = lowercase(query.word("run"));
  BW_TRY(filter.since, read_time(query, "since"));
  BW_CHECK(query.finish());
  return request.service.limit(request.caller, std::move(filter));
}

Result<Filter> read_page_filter(const Request& request, Fields& query, Filter filter) {
  BW_TRY(filter.until, read_time(query, "until"));
  filter.cursor = query.word("cursor");
  filter.limit = query.count("limit", 1, kLargestPage).value_or(filter.limit);
  filter.newest_first = query.one_of("order", kOrders) == "newest";
  return read_selection(request, query, std::move(filter));
}

template <class Item, class Show>
Result<> reply_with_page(Request& request, const Result<Page<Item>>& page, const Show& show) {
  if (!page) return tl::unexpected(page.error());
  Json items = Json::array();
  for (const Item& item : page->items) items.push_back(show(item));
  return request.reply({{"items", std::move(items)}, {"next", or_null(page->next)}});
}

Filter call_filter(Fields& query, std::string status) {
  return {.status = std::move(status),
          .rule = query.word("rule"),
          .tool = query.word("tool"),
          .phase = query.word("phase")};
}

}  // namespace

Result<> list_runs(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  const bool only_waiting = query.flag("waiting").value_or(false);
  BW_TRY(Filter filter, read_page_filter(request, query, {.status = query.one_of("status", kStatusNames)}));
  BW_TRY(Waits waits, request.service.waits(filter));
  if (only_waiting) filter.among = ids_in(waits);
  return reply_with_page(request, request.service.store().runs(filter), [&](const RunRecord& run) {
    Json shown = to_json(run);
    shown["waits_for"] = waits[run.id];
    return shown;
  });
}

Result<> list_audit(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  BW_TRY(const Filter filter,
         read_page_filter(request, query, call_filter(query, query.one_of("decision", kVerdictNames))));
  return reply_with_page(request, request.service.store().violations(filter),
                         [&](const Json& row) { return service::Service::shown_to(request.caller, row); });
}

Result<> verify_audit(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  const std::string head = lowercase(query.word("head"));
  BW_CHECK(query.finish());
  if (!head.empty() && !is_chain_hash(head))
    return fail("\"head\" must be the 64 hex digits that an earlier check gave", Fault::invalid);
  BW_TRY(const ChainReport chain, request.service.store().verify_audit(head));
  Json faults = Json::array();
  for (const ChainFault& fault : chain.faults)
    faults.push_back(
        {{"kind", fault.kind}, {"seq", fault.seq}, {"id", or_null(fault.id)}, {"detail", fault.detail}});
  return request.reply({{"intact", chain.fault_count == 0},
                        {"rows", chain.rows},
                        {"head", chain.head},
                        {"pruned", chain.pruned},
                        {"pruned_at", or_null(chain.pruned_at)},
                        {"pruned_before", or_null(chain.pruned_before)},
                        {"pruned_faults", chain.pruned_faults},
                        {"chained_later", chain.chained_later},
                        {"limits", ChainReport::kLimits},
                        {"fault_count", chain.fault_count},
                        {"faults", std::move(faults)}});
}

Result<> report(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  BW_TRY(const Filter filter, read_selection(request, query, {}));
  BW_TRY(const Json rates,
         violation_report(request.service.store(),
                          {.run = filter.run, .tenant = filter.tenant.value_or(""), .since = filter.since}));
  return request.reply(rates);
}

Result<> learn(Request& request) {
  BW_CHECK(request.service.open_run(request.caller, request.id));
  const Result<std::string> policy = learn_policy(request.service.store(), request.id);
  if (!policy) return tl::unexpected(policy.error());
  return request.reply({{"toml", *policy}});
}

Result<> rates(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  const std::string step = query.one_of("step", std::to_array<std::string_view>({"minute", "hour", "day"}));
  BW_TRY(Filter filter, read_selection(request, query, {}));
  BW_CHECK(request.service.store().archive());
  BW_TRY(filter.since, start_of_whole_records(request.service.store(), filter.since));
  BW_TRY(const Json rates,
         violation_rates(request.service.statistics(), filter, step.empty() ? "day" : step));
  return request.reply(rates);
}

Result<> list_proposals(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  BW_TRY(const Filter filter,
         read_page_filter(request, query, call_filter(query, query.one_of("status", kProposalStateNames))));
  return reply_with_page(request, request.service.store().proposals(filter),
                         [](const Proposal& proposal) { return to_json(proposal); });
}

Result<> redeem_ticket(Request& request) {
  service::Tickets* tickets = request.service.tokens().tickets();
  if (tickets == nullptr) return fail("only `blastwall ui` takes tickets", Fault::missing);
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  const std::string ticket = fields.word("ticket");
  BW_CHECK(fields.finish());
  BW_TRY(const std::string token, tickets->redeem(ticket));
  return request.reply({{"token", token}});
}

Result<> whoami(Request& request) {
  const service::Caller& caller = request.caller;
  return request.reply({{"role", name_of(caller.role)},
                        {"tenant_id", or_null(caller.tenant)},
                        {"run_id", or_null(caller.run_id)},
                        {"local", caller.is_local}});
}

Result<> create_token(Request& request) {
  BW_TRY(Fields fields, Fields::of_body(request.exchange));
  fields.require("role");
  const std::string role = fields.one_of("role", std::span{service::kRoleNames}.subspan(1));
  service::Caller holder{Role::server_operator, fields.word("tenant"), lowercase(fields.word("run"))};
  const std::string name = fields.word("name");
  BW_CHECK(fields.finish());
  if (fields.has("tenant") != (role == "tenant") || fields.has("run") != (role == "run"))
    return fail(R"(the role tenant needs "tenant", the role run needs "run", and no other role takes them)",
                Fault::invalid);
  if (role != "operator") holder.role = role == "tenant" ? Role::tenant : Role::run;
  BW_TRY(const Json made, request.service.tokens().create(holder, name));
  return request.reply(made, 201);
}

Result<> list_tokens(Request& request) {
  BW_TRY(Fields query, Fields::of_query(request.exchange));
  const std::string run = lowercase(query.word("run"));
  BW_CHECK(query.finish());
  BW_TRY(Json tokens, request.service.tokens().list(run));
  return request.reply({{"items", std::move(tokens)}});
}

Result<> revoke_token(Request& request) {
  BW_CHECK(request.service.tokens().revoke(request.id));
  return request.reply({{"id", request.id}});
}

Result<> ready(Request& request) {
  // The cause names the database, and this route needs no token.
  if (!request.service.store().find_token("")) return fail("the database is away");
  return request.reply({{"status", "ok"}});
}

}  // namespace blastwall::http
