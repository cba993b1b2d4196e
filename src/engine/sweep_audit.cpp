#include "engine/sweep_audit.hpp"

#include "engine/decisions.hpp"

namespace blastwall {
namespace {

std::string note_on(const Planted& planted) {
  if (planted.awaits_room)
    return concat(planted.what, " is missing (", planted.failure,
                  "); make room, and the next exec puts it back");
  if (!planted.failure.empty())
    return concat("the host may run ", planted.what, "; remove it yourself (", planted.failure, ")");
  return concat("set aside ", planted.what, ", which the host would have run; ",
                planted.now_at.empty() ? "there was no free space to keep it" : "it is kept in ",
                planted.now_at);
}

}  // namespace

Strings notes_on(const Sweep& sweep) {
  constexpr std::size_t kMostListed = 20;
  Strings notes;
  for (const Planted& planted : std::span{sweep.planted}.first(std::min(sweep.planted.size(), kMostListed)))
    notes.push_back(note_on(planted));
  if (sweep.planted.size() > kMostListed)
    notes.push_back(concat("and ", std::to_string(sweep.planted.size() - kMostListed), " more"));
  return notes;
}

Strings notes_on_lifted_seals(const HostGuard& guard) {
  Strings notes = guard.no_longer_read_only();
  for (std::string& note : notes)
    note += " was replaced from outside meanwhile, so the sandbox could change it from then on; look it over";
  return notes;
}

Strings audit_sweep(const Sweep& sweep, const RunRecord& run, Store& store) {
  Strings notes = notes_on(sweep);
  if (notes.empty()) return notes;
  const Finding finding{.phase = "B",
                        .violation_type = "fs_path",
                        .rule = "path.set_aside",
                        .detail = join(notes, "; "),
                        .hint = "A person can read it and put it back, or grant that path with --write."};
  const Json no_args = Json::object();
  const RunRecord its_run = sweep.run_id == run.id ? run : store.find_run(sweep.run_id).value_or(run);
  if (const Result<> written = store.add(its_run, {decision_from(finding, true), "bash", no_args}); !written)
    notes.push_back("no audit row was written: " + written.error().message);
  // A call finishes the sweeps of calls that were killed, whoever made them.
  return its_run.policy.value("tenant_id", "") == run.policy.value("tenant_id", "") ? notes : Strings{};
}

}  // namespace blastwall
