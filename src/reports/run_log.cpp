#include "reports/run_log.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "engine/history.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "store/log_shelf.hpp"
#include "store/rows.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kShortId = 8;
constexpr std::array<std::string_view, 4> kCallStateNames{"decided", "running", "ended", "interrupted"};

bool is_running_call(const LogEntry& entry) {
  const auto* call = std::get_if<LoggedCall>(&entry);
  return call != nullptr && call->state == LoggedCall::State::running;
}

std::set<std::string> shown_paths(const RunLog& log, const std::set<std::string>& paths,
                                  std::size_t most = SIZE_MAX) {
  std::set<std::string> shown;
  for (const bool takes_git_data : {false, true}) {
    for (auto path = paths.begin(); path != paths.end() && shown.size() < std::min(most, paths.size());
         ++path) {
      std::string name = log.shown_path(*path);
      if (takes_git_data || paths.size() <= most || !is_git_data(name)) shown.insert(std::move(name));
    }
  }
  return shown;
}

}  // namespace

RunLog::RunLog(std::unique_ptr<engine::Run> run)
    : run_{std::move(run)}, reader_{run_->log().path()}, workspace_{run_->policy().workspace} {}

Result<RunLog> RunLog::open(const std::string& id) {
  BW_TRY(auto run, engine::Run::open(id));
  RunLog log{std::move(run)};
  BW_CHECK(log.read_on());
  return log;
}

Result<Strings> RunLog::runs_here() {
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const std::string cwd, current_folder());
  return recent_runs_at(state_dir, resolve_path(cwd));
}

Result<> RunLog::read_on() {
  fetched_ = run_->refresh().and_then([&] { return run_->shared_log().fetch(reader_); });
  const bool has_ended = run_->file() == nullptr || blastwall::is_over(*run_->file());
  record_ = run_->record();
  BW_CHECK(reader_.read_on());
  if (std::exchange(settled_calls_, reader_.calls_cut_short()) < reader_.calls_cut_short()) {
    engine::settle_killed_calls(*run_);
    BW_CHECK(reader_.read_on());
  }
  if (fetched_) run_->shared_log().send();
  is_over_ = has_ended && std::ranges::none_of(reader_.entries(), is_running_call);
  return {};
}

Strings RunLog::waiting_for_person() const {
  Strings waiting;
  std::set<std::string> asked;
  for (const LogEntry& entry : reader_.entries()) {
    const auto* call = std::get_if<LoggedCall>(&entry);
    if (call == nullptr || call->decided.proposal.empty() || !asked.insert(call->decided.proposal).second)
      continue;
    const auto proposal = run_->store().find_proposal(call->decided.proposal);
    const std::string name = concat("call ", std::to_string(call->decided.call));
    if (!proposal) {
      waiting.push_back(concat(name, " may wait for you: ", proposal.error().message));
    } else if (*proposal && (*proposal)->state == Proposal::State::pending) {
      waiting.push_back(concat(name, " (", call->decided.detail, "): `blastwall proposal approve ",
                               call->decided.proposal.substr(0, kShortId), "`, or `deny`"));
    } else if (*proposal && (*proposal)->state == Proposal::State::expired) {
      waiting.push_back(concat(name, " (", call->decided.detail,
                               ") got no answer, and didn't run: ", "repeat it, if you want it done"));
    }
  }
  // Opening the database would make it, and most runs have held nothing.
  if (exists(guard::held_folder(run_->policy().state_dir))) {
    static_cast<void>(run_->store().each_proposal({record_.id}, [&](const Proposal& proposal) {
      if (proposal.rule == kHeldFilesRule)
        waiting.push_back(concat(proposal.detail, ": `blastwall proposal approve ",
                                 proposal.id.substr(0, kShortId), "`, or `deny`"));
    }));
  }
  if (engine::has_pending_changes(*run_)) {
    waiting.push_back(concat("a transaction's changes: `blastwall diff ", record_.id.substr(0, kShortId),
                             "`, then `commit` or `rollback`"));
  }
  return waiting;
}

std::string RunLog::shown_path(const std::string& path) const {
  if (path == workspace_) return ".";
  return workspace_ != "/" && is_within(path, workspace_) ? path.substr(workspace_.size() + 1) : path;
}

Json RunLog::row_of(const LogEntry& entry, std::size_t most_paths) const {
  if (const auto* event = std::get_if<EventHappened>(&entry)) {
    return {{"run_id", record_.id},
            {"event", name_of(event->kind)},
            {"time", event->time},
            {"summary", event->text},
            {"calls", event->calls}};
  }
  const auto& call = std::get<LoggedCall>(entry);
  const CallDecided& decided = call.decided;
  const std::optional<double> seconds = seconds_of(call);
  const std::set<std::string> changed = shown_paths(*this, call.traces.changed, most_paths);
  Strings removed;
  for (const std::string& name : changed) {
    if (!call.traces.removed.empty() && call.traces.removed.contains(join_path(workspace_, name)))
      removed.push_back(name);
  }
  return {{"run_id", record_.id},
          {"call", decided.call},
          {"time", decided.time},
          {"tool", decided.tool},
          {"summary", decided.summary},
          {"decision", name_of(decided.verdict)},
          {"enforced", decided.is_enforced && call.state == LoggedCall::State::decided},
          {"rule", or_null(decided.rule)},
          {"detail", or_null(decided.detail)},
          {"proposal", or_null(decided.proposal)},
          {"state", kCallStateNames.at(static_cast<std::size_t>(call.state))},
          {"exit_code", call.ended && call.ended->has_exit_code ? Json(call.ended->exit_code) : Json()},
          {"stopped_by", or_null(call.ended ? call.ended->why : "")},
          {"seconds", seconds ? Json(*seconds) : Json()},
          {"changed", changed},
          {"removed", removed},
          {"unnamed_changes", call.traces.unnamed_changes + call.traces.changed.size() - changed.size()},
          {"unkept", shown_paths(*this, call.traces.unkept, std::max<std::size_t>(most_paths, 1))},
          {"undone", call.is_undone},
          {"hosts", call.traces.hosts},
          {"refused_hosts", call.traces.refused_hosts}};
}

std::optional<double> seconds_of(const LoggedCall& call) {
  if (call.ended) return static_cast<double>(call.ended->micros) / kMillion;
  if (call.state != LoggedCall::State::running) return std::nullopt;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return std::max(0.0, now.count() - static_cast<double>(call.started_at) / kMillion);
}

void LogSummary::add(const RunLog& log) {
  add_entries(log);
  for (const std::string_view path : standing_paths(log))
    traces.changed.insert(log.shown_path(std::string{path}));
  std::ranges::move(log.waiting_for_person(), std::back_inserter(waiting));
}

void LogSummary::add_entries(const RunLog& log) {
  const auto add_traces = [&](const Traces& left, bool stands) {
    traces.hosts.insert(left.hosts.begin(), left.hosts.end());
    traces.refused_hosts.insert(left.refused_hosts.begin(), left.refused_hosts.end());
    for (const std::string& path : left.unkept) traces.unkept.insert(log.shown_path(path));
    if (stands) traces.unnamed_changes += left.unnamed_changes;
  };
  add_traces(log.reader().other_traces(), true);
  for (const LogEntry& entry : log.reader().entries()) {
    const auto* call = std::get_if<LoggedCall>(&entry);
    if (call == nullptr) continue;
    ++calls;
    undone_calls += call->is_undone;
    if (call->was_denied()) ++denials[call->decided.rule];
    if (call->state == LoggedCall::State::running) running.push_back(*call);
    add_traces(call->traces, !call->is_undone);
  }
  missing_calls += log.reader().missing_calls();
}

std::unordered_set<std::string_view> standing_paths(const RunLog& log) {
  const std::set<std::string>& others = log.reader().other_traces().changed;
  std::unordered_set<std::string_view> paths{others.begin(), others.end()};
  for (const LogEntry& entry : log.reader().entries()) {
    const auto* call = std::get_if<LoggedCall>(&entry);
    if (call != nullptr && !call->is_undone)
      paths.insert(call->traces.changed.begin(), call->traces.changed.end());
  }
  return paths;
}

}  // namespace blastwall
