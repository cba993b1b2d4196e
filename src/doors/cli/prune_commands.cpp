#include <fcntl.h>

#include <ctime>

#include "base/files.hpp"
#include "base/process.hpp"
#include "doors/agents/conversation.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "policy/settings.hpp"
#include "reports/pruning.hpp"
#include "store/history.hpp"
#include "store/postgres.hpp"
#include "wall/plan/environment.hpp"

namespace blastwall::cli {
namespace {

constexpr std::time_t kSecondsBetweenPrunes = 3600;
constexpr std::size_t kMostRunsNamed = 20;

/// Holds what the last automatic prune said. Its age tells when the next is due.
std::string log_in(const std::string& state_dir) { return state_dir + "/last-prune.txt"; }

struct Count {
  const char* name;
  std::uint64_t Pruned::* member;
};
constexpr auto kCounts = std::to_array<Count>({
    {"audit_rows", &Pruned::audit_rows},
    {"runs", &Pruned::runs},
    {"abandoned_runs", &Pruned::abandoned_runs},
    {"logs", &Pruned::logs},
    {"history_records", &Pruned::history_records},
    {"proposals", &Pruned::proposals},
    {"tokens", &Pruned::tokens},
    {"conversations", &Pruned::conversations},
    {"pending_transactions", &Pruned::pending_transactions},
    {"undo_records", &Pruned::undo_records},
    {"set_aside_folders", &Pruned::set_aside_folders},
    {"scratch_folders", &Pruned::scratch_folders},
    {"leftovers", &Pruned::leftovers},
    {"project_caches", &Pruned::project_caches},
    {"cache_bytes", &Pruned::cache_bytes},
    {"database_bytes", &Pruned::database_bytes},
});

std::string pruning_text(const Pruned& pruned, const std::string& before, bool is_dry_run) {
  std::string table;
  for (const auto& [name, member] : kCounts) {
    std::string words = name;
    std::ranges::replace(words, '_', ' ');
    if (pruned.*member > 0) table += concat("  ", padded(words, 22), std::to_string(pruned.*member), "\n");
  }
  const char* verb = is_dry_run ? "Would remove" : "Removed";
  const std::string time = before.substr(0, before.find('.')) + "Z";
  std::string text = table.empty() ? concat("Nothing to remove from before ", time, ".\n")
                                   : concat(verb, ", from before ", time, ":\n", table);
  if (pruned.chain_faults > 0) {
    text += concat(
        "The hash chain is broken among those rows (faults: ", std::to_string(pruned.chain_faults), "). ",
        is_dry_run ? "`blastwall audit verify` names them.\n" : "The prune's record keeps that count.\n");
  }
  if (pruned.kept_open > 0) {
    text += concat("Open runs that seem abandoned were kept (--abandoned-runs ends them): ",
                   std::to_string(pruned.kept_open), "\n");
  }
  const Strings& kept = pruned.kept_for_changes;
  if (kept.empty()) return text;
  text += "Kept, because their changes wait for `commit` or `rollback` (--pending-changes discards them):\n";
  for (const std::string& id : std::span{kept}.first(std::min(kept.size(), kMostRunsNamed)))
    text += concat("  ", printable(id), "\n");
  if (kept.size() > kMostRunsNamed)
    text += concat("  and ", std::to_string(kept.size() - kMostRunsNamed), " more, in --json\n");
  return text;
}

Result<std::string> read_retention(std::string_view text) {
  std::string age = lowercase(trim(text));
  if (age == "off") return "";
  const bool is_in_days =
      (age.ends_with('d') || age.ends_with('w')) && age.find_first_of("123456789") != std::string::npos;
  if (is_in_days && read_cutoff(age)) return age;
  return fail(concat("can't read \"", shorten(text, 80),
                     "\" as a retention; expected off, or days or weeks, such as 90d or 52w"));
}

pid_t spawn_prune(const std::string& log) {
  const auto nothing = open_file("/dev/null", O_RDONLY);
  const auto output = open_file(log, O_WRONLY | O_TRUNC | O_APPEND);
  if (!nothing || !output) return 0;
  return spawn({.program = "/proc/self/exe",
                .argv = {"blastwall", "prune"},
                .files = {nothing->get(), output->get(), output->get()},
                .is_detached = true})
      .value_or(0);
}

}  // namespace

Result<int> prune_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const Retention wanted, arguments.older_than.empty() ? History(state_dir, database_url()).retention()
                                                              : Retention{arguments.older_than});
  if (wanted.age.empty()) return fail("no retention is set; give an age, as in --older-than 90d");
  BW_TRY(const std::string before, read_cutoff(wanted.age));
  BW_TRY(const Pruned pruned,
         prune({.before = before,
                .is_dry_run = arguments.dry_run,
                .drops_pending_changes = arguments.pending_changes,
                .ends_abandoned_runs = arguments.abandoned_runs || wanted.ends_abandoned_runs,
                .spares_faults = arguments.older_than.empty(),
                .conversations = agents::Conversation::all_in(state_dir)}));
  Json shown{{"version", 1},
             {"older_than", before},
             {"dry_run", arguments.dry_run},
             {"chain_faults", pruned.chain_faults},
             {"kept_open", pruned.kept_open},
             {"kept_for_changes", pruned.kept_for_changes},
             {"failures", pruned.failures}};
  for (const auto& [name, member] : kCounts) shown[name] = pruned.*member;
  BW_CHECK(print(arguments.json ? to_line(shown) + "\n" : pruning_text(pruned, before, arguments.dry_run)));
  for (const std::string& failure : pruned.failures) say(failure);
  return pruned.failures.empty() ? 0 : 2;
}

Result<int> retention_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  History history{state_dir, database_url()};
  if (arguments.operand.empty() && arguments.abandoned_runs)
    return fail("--abandoned-runs needs the age too, as in `blastwall retention 90d --abandoned-runs`");
  if (!arguments.operand.empty()) {
    BW_TRY(const std::string age, read_retention(arguments.operand));
    BW_CHECK(make_folders(state_dir));
    // The first prune is due in an hour, which leaves time to mend a slip.
    if (!age.empty()) BW_CHECK(replace_file(log_in(state_dir), ""));
    BW_CHECK(history.set_retention({age, !age.empty() && arguments.abandoned_runs}));
    if (age.empty() && database_url().empty()) unlink(log_in(state_dir).c_str());
  }
  BW_TRY(const Retention retention, history.retention());
  const std::string& age = retention.age;
  // Calls look only at this file, so what is shown as on must have it.
  if (!age.empty()) static_cast<void>(open_file(log_in(state_dir), O_WRONLY | O_CREAT));
  const std::string said = age.empty() ? "" : read_file(log_in(state_dir), std::size_t{1} << 20).value_or("");
  std::string text =
      age.empty()
          ? "off: nothing is pruned unasked\n"
          : printable(age) + ": what is older is pruned once an hour; see `blastwall prune --dry-run`\n";
  if (!age.empty()) {
    text += retention.ends_abandoned_runs ? "Abandoned runs are ended too.\n"
                                          : "Abandoned runs are kept; --abandoned-runs would end them.\n";
  }
  if (!said.empty()) text += "\nThe last time:\n";
  for (const std::string_view line : split(said, '\n')) text += printable(line) + "\n";
  BW_CHECK(print(arguments.json ? to_line({{"retention", or_null(age)},
                                           {"abandoned_runs", retention.ends_abandoned_runs},
                                           {"last_prune", or_null(said)}}) +
                                      "\n"
                                : text));
  return 0;
}

int start_prune_if_due() {
  const Result<std::string> state_dir = state_folder();
  if (!state_dir) return 0;
  const std::string log = log_in(*state_dir);
  const auto status = link_status(log);
  // Another replica may set the retention, so with PostgreSQL each one asks once an hour.
  if (!status && !database_url().empty()) static_cast<void>(open_file(log, O_WRONLY | O_CREAT));
  if (!status || std::abs(std::time(nullptr) - status->st_mtime) < kSecondsBetweenPrunes) return 0;
  return utimensat(AT_FDCWD, log.c_str(), nullptr, 0) == 0 ? spawn_prune(log) : 0;
}

}  // namespace blastwall::cli
