#include "engine/resume.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/grants.hpp"
#include "engine/transactions.hpp"
#include "store/postgres.hpp"
#include "store/replicas.hpp"

namespace blastwall::engine {
namespace {

constexpr std::string_view kSuccessorMagic = "blastwall-successor 1\n";
constexpr const char* kResumeRule = "grant.resume";

std::string successors_folder(const std::string& state_dir) { return state_dir + "/successors"; }

std::string successor_of(const std::string& state_dir, const std::string& run_id) {
  constexpr std::size_t kLongestFile = 100;
  const std::string text =
      read_file(join_path(successors_folder(state_dir), run_id), kLongestFile).value_or("");
  const std::string id = text.starts_with(kSuccessorMagic) ? text.substr(kSuccessorMagic.size()) : "";
  return is_uuid(id) ? id : "";
}

/// A cap also denies a call that would pass it, so the counters alone don't tell.
Result<bool> has_met_cap(Run& run) {
  bool has_met = cap_passed(run.policy().caps, run.counters(), {}).has_value();
  BW_CHECK(run.store().each_violation(run.policy().run_id, [&](const Json& row) {
    has_met |= text_at(row, "violation_type") == "cap_exceeded";
  }));
  return has_met;
}

Result<> audit_resumption(Run& run, const std::string& text, Json metadata = Json::object()) {
  const Json no_args = Json::object();
  return run.store().add(run.record(),
                         {{.phase = "A", .violation_type = kGrantType, .rule = kResumeRule, .detail = text},
                          "resume",
                          no_args,
                          std::move(metadata)});
}

/// Returns the successor's id, which is not that of `next` if another replica was quicker.
Result<std::string> record_succession(Run& run, Run& next) {
  const Policy& policy = run.policy();
  const std::string& id = next.policy().run_id;
  const std::string text = concat("a person resumed run ", policy.run_id, " as run ", id);
  std::string latest;
  const auto claim = [&](const Database& database) -> Result<> {
    BW_CHECK(database.take_turn("resume " + policy.run_id));
    BW_TRY(latest, latest_successor(run.store(), policy.run_id));
    if (latest != policy.run_id) return {};
    return audit_resumption(run, text, {{"successor", id}}).and_then([&] {
      return audit_resumption(next, text);
    });
  };
  Connections connections{policy.state_dir, database_url()};
  BW_CHECK(connections.write(claim));
  if (latest != policy.run_id) return latest;
  run.add_event(LogEvent::grant, text);
  next.add_event(LogEvent::grant, text);
  BW_CHECK(replace_file(join_path(successors_folder(policy.state_dir), policy.run_id),
                        concat(kSuccessorMagic, id)));
  return id;
}

/// Nothing leads to a run that a prune has removed.
void forget_pruned_successors(Store& store) {
  const std::string folder = successors_folder(store.state_dir());
  for (const FolderEntry& entry : list_folder(folder)) {
    if (!is_uuid(entry.name)) continue;
    const auto run = store.find_run(latest_successor(store.state_dir(), entry.name));
    if (!run && run.error().error_number() == ENOENT) unlink(join_path(folder, entry.name).c_str());
  }
}

Result<std::unique_ptr<Run>> start_successor(Run& run) {
  const Policy& policy = run.policy();
  if (run.status() == Status::running && has_pending_changes(run))
    return fail("the run's changes still wait; use `blastwall commit` or `blastwall rollback` first");
  BW_TRY(const std::string holder, other_holder_of_layers(policy.state_dir, policy.run_id));
  if (run.status() == Status::running && !holder.empty())
    return fail(
        "another replica holds the run's transaction; resume it there, or kill it to go on without those "
        "changes");
  run.end_processes();  // The new run wants its ports.
  BW_TRY(auto next, Run::start_like(run));
  // The succession comes before the end, so whoever sees that end finds the successor.
  if (const auto successor = record_succession(run, *next);
      !successor || *successor != next->policy().run_id) {
    BW_CHECK(next->end());
    return successor.and_then([](const std::string& id) { return Run::open(id); });
  }
  if (run.status() == Status::running) BW_CHECK(run.end());
  return next;
}

}  // namespace

std::string latest_successor(const std::string& state_dir, std::string run_id) {
  constexpr int kLongestLine = 10'000;  // Damaged files could form a ring.
  for (int step = 0; step < kLongestLine && is_uuid(run_id); ++step) {
    std::string next = successor_of(state_dir, run_id);
    if (next.empty()) break;
    run_id = std::move(next);
  }
  return run_id;
}

Result<std::string> latest_successor(Store& store, std::string run_id) {
  for (std::set<std::string> seen;;) {
    run_id = latest_successor(store.state_dir(), std::move(run_id));
    if (!store.is_shared() || !seen.insert(run_id).second) return run_id;
    BW_CHECK(store.each_violation_where({.run = run_id, .rule = kResumeRule}, [&](const Json& row) {
      if (const std::string& next = text_at(row, "metadata_json", "successor"); is_uuid(next)) run_id = next;
    }));
  }
}

Result<std::unique_ptr<Run>> resume(const std::string& given_id) {
  BW_CHECK(check_is_outside("run resume"));
  BW_TRY(const auto named, Run::open(given_id));
  const Policy& policy = named->policy();
  const std::string folder = successors_folder(policy.state_dir);
  BW_CHECK(make_folders(folder));
  BW_TRY(const Fd turn, open_file(folder, O_RDONLY | O_DIRECTORY));
  if (flock(turn.get(), LOCK_EX) != 0) return fail(errno, "lock", folder);
  forget_pruned_successors(named->store());

  BW_TRY(const std::string latest, latest_successor(named->store(), policy.run_id));
  BW_TRY(auto run, Run::open(latest));
  if (run->status() == Status::killed_sandbox) return start_successor(*run);
  if (run->status() != Status::running)
    return fail(concat("run ", run->policy().run_id, " has ended, and needs no resuming; start a new run"));
  BW_TRY(const bool is_spent, has_met_cap(*run));
  if (is_spent) return start_successor(*run);
  if (run->policy().run_id != policy.run_id) return run;
  return fail("the run is not killed and has met no cap, so it goes on as it is");
}

}  // namespace blastwall::engine
