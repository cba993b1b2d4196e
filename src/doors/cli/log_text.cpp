#include "doors/cli/log_text.hpp"

#include <cstdio>

#include "base/escaping.hpp"
#include "doors/cli/output.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall::cli {
namespace {

constexpr std::size_t kMostNamesInLine = 8;
constexpr std::size_t kLongestShownSummary = 200;

std::string moment_text(const std::string& timestamp) {
  return timestamp.substr(0, kSecondsOfTimestamp) + "Z";
}

std::string duration_text(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), seconds < 100 ? "%.2f s" : "%.0f s", seconds);
  return text.data();
}

/// The first few, each as `shown` gives it, and how many more there are.
template <class Names, class Show = std::identity>
std::string some_of(const Names& names, std::uint64_t unnamed = 0, const Show& shown = {}) {
  Strings first;
  for (auto name = names.begin(); name != names.end() && first.size() < kMostNamesInLine; ++name)
    first.push_back(shown(*name));
  const std::uint64_t more = names.size() - first.size() + unnamed;
  return concat(join(first, ", "), more > 0 ? concat(" and ", std::to_string(more), " more") : "");
}

/// A commit's dozen files in .git would crowd out the one that matters.
template <class Show = std::identity>
std::string some_paths(Strings paths, std::uint64_t unnamed, const Show& shown = {}) {
  std::ranges::stable_partition(paths, [](const std::string& path) { return !is_git_data(path); });
  return some_of(paths, unnamed, shown);
}

std::string count_and(std::uint64_t count, const std::string& names) {
  return count == 0 ? "none" : concat(std::to_string(count), ": ", names);
}

/// Nothing for an empty text.
std::string labelled(std::string_view label, std::string_view text, std::size_t indent) {
  constexpr std::size_t kWidthOfLabel = 17;
  if (text.empty()) return {};
  return concat(std::string(indent, ' '), padded(label, kWidthOfLabel), printable(text), "\n");
}

std::string one_line_of(const CallDecided& call) {
  return concat(call.tool, "  ", replace_all(shorten(call.summary, kLongestShownSummary), "\n", " \\n "));
}

std::string fate_of(const LoggedCall& call) {
  const CallDecided& decided = call.decided;
  if (call.state == LoggedCall::State::running) return "running";
  if (call.state == LoggedCall::State::interrupted) return "interrupted";
  if (call.ended)
    return call.ended->has_exit_code ? concat("exit ", std::to_string(call.ended->exit_code)) : "done";
  if (decided.asks_person || !decided.proposal.empty()) return "asked";
  if (decided.is_enforced) return std::string{name_of(decided.verdict)};
  return decided.is_sandboxed ? "not started" : "allowed";
}

std::string call_text(const RunLog& log, const LoggedCall& call) {
  const CallDecided& decided = call.decided;
  const Traces& traces = call.traces;
  const std::optional<double> seconds = seconds_of(call);
  const auto path = [&](const std::string& whole) { return log.shown_path(whole); };
  const auto line = [](std::string_view label, const std::string& text) { return labelled(label, text, 8); };
  Strings present;
  std::ranges::set_difference(traces.changed, traces.removed, std::back_inserter(present));
  const bool is_shadowed = !decided.is_enforced && decided.verdict != Verdict::allowed;
  return concat(printable(concat(padded(std::to_string(decided.call), 6), moment_text(decided.time), "  ",
                                 padded(fate_of(call), 12), padded(seconds ? duration_text(*seconds) : "", 9),
                                 one_line_of(decided))),
                "\n",
                line(is_shadowed ? "would deny" : "rule",
                     decided.rule.empty() ? "" : concat(decided.rule, ": ", decided.detail)),
                line("stopped", call.ended ? call.ended->why : ""),
                line(call.is_undone ? "changed, undone" : "changed",
                     some_paths(std::move(present), traces.unnamed_changes, path)),
                line(call.is_undone ? "removed, undone" : "removed",
                     some_paths({traces.removed.begin(), traces.removed.end()}, 0, path)),
                line("can't be undone", some_of(traces.unkept, 0, path)),
                line("reached", some_of(traces.hosts)), line("refused", some_of(traces.refused_hosts)));
}

}  // namespace

std::string run_heading(const RunLog& log) {
  const RunRecord& run = log.run();
  return printable(concat("Run ", run.id, "  ", name_of(run.status), "  started ",
                          moment_text(run.created_at), " in ", log.workspace())) +
         "\n";
}

std::string summary_text(const LogSummary& summary) {
  const Traces& traces = summary.traces;
  const auto line = [](std::string_view label, const std::string& text) { return labelled(label, text, 2); };
  const auto lines = [&](std::string_view label, const Strings& texts) {
    std::string all;
    for (const std::string& text : texts) all += line(all.empty() ? label : "", text);
    return all;
  };
  std::string calls = std::to_string(summary.calls);
  if (summary.undone_calls > 0)
    calls += concat(", ", std::to_string(summary.undone_calls), " of them undone");
  if (summary.missing_calls > 0)
    calls += concat(", and ", std::to_string(summary.missing_calls), " that the log had no room for");
  std::uint64_t denied = 0;
  for (const auto& [rule, count] : summary.denials) denied += count;
  const auto rule_and_count = [](const auto& denial) {
    return denial.second == 1 ? denial.first : concat(denial.first, " (", std::to_string(denial.second), ")");
  };
  const auto running = [](const LoggedCall& call) {
    return concat("call ", std::to_string(call.decided.call), ", for ",
                  duration_text(seconds_of(call).value_or(0)), ": ", one_line_of(call.decided));
  };
  return concat(line("Calls", calls),
                line("Files changed", count_and(traces.changed.size() + traces.unnamed_changes,
                                                some_paths({traces.changed.begin(), traces.changed.end()},
                                                           traces.unnamed_changes))),
                line("Can't be undone", some_of(traces.unkept)),
                line("Hosts reached", count_and(traces.hosts.size(), some_of(traces.hosts))),
                line("Hosts refused", some_of(traces.refused_hosts)),
                line("Denials", count_and(denied, some_of(summary.denials, 0, rule_and_count))),
                lines("Waits for you", summary.waiting.empty() ? Strings{"nothing"}
                                                               : first_few(summary.waiting, std::identity{})),
                lines("Running now", first_few(summary.running, running)));
}

std::string entry_text(const RunLog& log, const LogEntry& entry) {
  const auto* event = std::get_if<EventHappened>(&entry);
  if (event == nullptr) return call_text(log, std::get<LoggedCall>(entry));
  return printable(concat(padded("", 6), moment_text(event->time), "  ", padded(name_of(event->kind), 21),
                          event->text)) +
         "\n";
}

}  // namespace blastwall::cli
