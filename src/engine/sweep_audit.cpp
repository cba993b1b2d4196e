#include "engine/sweep_audit.hpp"

#include "engine/decisions.hpp"
#include "inspect/languages.hpp"

namespace blastwall {
namespace {

std::string note_on_planted(const Planted& planted) {
  if (planted.awaits_room)
    return concat(planted.what, " is missing (", planted.failure,
                  "); make room, and the next exec puts it back");
  if (!planted.failure.empty())
    return concat("the host may run ", planted.what, "; remove it yourself (", planted.failure, ")");
  return concat("set aside ", planted.what, ", which the host would have run; ",
                planted.now_at.empty() ? "there was no free space to keep it" : "it is kept in ",
                planted.now_at);
}

std::string note_on_unsealed(const std::string& unsealed) {
  return unsealed +
         " was replaced from outside meanwhile, so the sandbox could change it from then on; look it over";
}

}  // namespace

Strings notes_on(const Sweep& sweep) {
  Strings notes = first_few(sweep.planted, note_on_planted);
  std::ranges::move(first_few(sweep.unsealed, note_on_unsealed), std::back_inserter(notes));
  return notes;
}

Strings audit_sweep(const Sweep& sweep, const RunRecord& run, Store& store) {
  const RunRecord its_run = sweep.run_id == run.id ? run : store.find_run(sweep.run_id).value_or(run);
  Strings notes;
  const auto audit = [&](const Strings& found, Severity severity, const char* rule, const char* hint) {
    if (found.empty()) return;
    std::ranges::copy(found, std::back_inserter(notes));
    const Finding finding{.severity = severity,
                          .phase = "B",
                          .violation_type = "fs_path",
                          .rule = rule,
                          .detail = join(found, "; "),
                          .hint = hint};
    const Json no_args = Json::object();
    if (const Result<> written = store.add(its_run, {decision_from(finding, true), kCommandTool, no_args});
        !written)
      notes.push_back("no audit row was written: " + written.error().message);
  };
  audit(first_few(sweep.planted, note_on_planted), Severity::blocked, "path.set_aside",
        "A person can read it and put it back, or grant that path with --write.");
  audit(first_few(sweep.unsealed, note_on_unsealed), Severity::logged, "path.unsealed",
        "A person should read it before the host runs it.");
  // A call finishes the sweeps of calls that were killed, whoever made them.
  return its_run.policy.value("tenant_id", "") == run.policy.value("tenant_id", "") ? notes : Strings{};
}

}  // namespace blastwall
