#include "reports/timeline.hpp"

#include <charconv>

#include "engine/changes.hpp"
#include "policy/egress_rules.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kMostHostsSummed = 200;
constexpr std::size_t kMostRunningSummed = 50;

bool is_of_sort(const LogEntry& entry, std::string_view sort) {
  const auto* call = std::get_if<LoggedCall>(&entry);
  if (sort.empty() || sort == "events") return sort.empty() || call == nullptr;
  if (call == nullptr) return sort == "changes" && std::get<EventHappened>(entry).kind <= LogEvent::redo;
  const Traces& traces = call->traces;
  if (sort == "changes") return !traces.changed.empty() || traces.unnamed_changes > 0;
  if (sort == "hosts") return !traces.hosts.empty() || !traces.refused_hosts.empty();
  if (sort == "denials") return call->decided.verdict != Verdict::allowed || !traces.refused_hosts.empty();
  return call->state == LoggedCall::State::interrupted ||
         (call->ended && (call->ended->exit_code != 0 || !call->ended->why.empty()));
}

bool mentions(const RunLog& log, const LogEntry& entry, std::string_view lower) {
  const auto has = [&](const std::string& text) { return lowercase(text).find(lower) != kNowhere; };
  const auto* call = std::get_if<LoggedCall>(&entry);
  if (call == nullptr) return has(std::get<EventHappened>(entry).text);
  const Traces& traces = call->traces;
  return has(call->decided.summary) || has(call->decided.tool) || has(call->decided.rule) ||
         std::ranges::any_of(traces.hosts, has) || std::ranges::any_of(traces.refused_hosts, has) ||
         std::ranges::any_of(traces.changed,
                             [&](const std::string& path) { return has(log.shown_path(path)); });
}

/// `open` by now, `closed` until a person allows it, or `barred` for a reason that no such grant lifts.
const char* standing_of(const Policy& policy, const std::string& host) {
  const auto endpoint = parse_authority(host);
  if (!endpoint) return "barred";
  const auto refusal =
      endpoint->port == 0 ? refusal_of_name(policy, endpoint->host) : refusal_for_program(policy, *endpoint);
  if (!refusal) return "open";
  return refusal->rule == "egress.host" ? "closed" : "barred";
}

}  // namespace

Result<Page<Json>> timeline_page(const RunLog& log, const TimelineQuery& query) {
  const std::vector<std::size_t> order = log.reader().order();
  // A cursor is the position of a page's last row, from the oldest, so later entries don't move it.
  std::size_t passed = 0;
  if (!query.cursor.empty()) {
    std::size_t position = 0;
    const char* end = query.cursor.data() + query.cursor.size();
    const auto read = std::from_chars(query.cursor.data(), end, position);
    if (read.ec != std::errc{} || read.ptr != end || position >= order.size())
      return fail("the cursor is not one that this log gave; start again without it", Fault::invalid);
    passed = query.newest_first ? order.size() - position : position + 1;
  }
  const std::string text = lowercase(query.text);
  Page<Json> page;
  for (std::size_t last = 0; passed < order.size(); ++passed) {
    const std::size_t position = query.newest_first ? order.size() - 1 - passed : passed;
    const LogEntry& entry = log.reader().entries()[order[position]];
    if (!is_of_sort(entry, query.only) || (!text.empty() && !mentions(log, entry, text))) continue;
    if (page.items.size() == query.limit) {
      page.next = std::to_string(last);
      break;
    }
    page.items.push_back(log.row_of(entry, query.most_paths));
    last = position;
  }
  return page;
}

Json timeline_summary(const RunLog& log) {
  const LogReader& reader = log.reader();
  LogSummary sums;
  sums.add_entries(log);
  std::uint64_t denials = 0;
  for (const auto& [rule, count] : sums.denials) denials += count;
  Json running = Json::array();
  for (const LoggedCall& call : sums.running) {
    if (running.size() < kMostRunningSummed) running.push_back(log.row_of(call, 0));
  }
  Json hosts = Json::array();
  for (const std::string& host : sums.traces.hosts) {
    if (hosts.size() < kMostHostsSummed) hosts.push_back(host);
  }
  Json refused = Json::object();
  for (const std::string& host : sums.traces.refused_hosts) {
    if (refused.size() < kMostHostsSummed) refused[host] = standing_of(log.policy(), host);
  }
  const auto row_at = [&](std::optional<std::size_t> place) {
    return place ? log.row_of(reader.entries()[*place]) : Json();
  };
  std::optional<std::size_t> settled;
  for (const std::size_t place : reader.order()) {
    const auto* event = std::get_if<EventHappened>(&reader.entries()[place]);
    if (event != nullptr && event->kind <= LogEvent::undo && event->calls.empty()) settled = place;
  }
  return {{"calls", sums.calls},
          {"missing_calls", sums.missing_calls},
          {"undone_calls", sums.undone_calls},
          {"denied_calls", denials},
          {"changed_paths", standing_paths(log).size() + sums.traces.unnamed_changes},
          {"hosts", std::move(hosts)},
          {"refused_hosts", std::move(refused)},
          {"running", std::move(running)},
          {"last_undo", row_at(engine::last_undo_in(reader))},
          {"last_commit", row_at(engine::last_commit_in(reader))},
          {"last_settlement", row_at(settled)}};
}

}  // namespace blastwall
