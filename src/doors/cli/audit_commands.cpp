#include "doors/cli/audit_text.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "policy/settings.hpp"
#include "reports/learning.hpp"
#include "reports/report.hpp"
#include "store/store.hpp"

namespace blastwall::cli {
namespace {

Result<AuditSelection> selection_of(const Arguments& arguments, Store& store) {
  BW_TRY(const std::string run, store.whole_id(IdKind::run, arguments.run.value_or("")));
  AuditSelection selection{run, arguments.options.tenant};
  if (arguments.since.empty()) return selection;
  const Result<std::string> since = read_since(arguments.since);
  if (!since) return fail("--" + since.error().message);
  selection.since = *since;
  return selection;
}

}  // namespace

Result<int> audit_command(const Arguments& arguments) {
  constexpr std::size_t kBatchBytes = 65'536;
  if (arguments.csv && arguments.json) return fail("--csv can't be combined with --json; choose one");
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const AuditSelection selection, selection_of(arguments, store));
  std::string batch = arguments.csv ? csv_header() : "";
  Result<> printed;
  BW_CHECK(each_selected_row(store, selection, [&](const Json& row) {
    if (!printed) return;
    batch +=
        arguments.csv ? csv_record(row) : (arguments.json ? json_line(row) : violation_lines(row)) + "\n";
    if (batch.size() >= kBatchBytes) printed = print(std::exchange(batch, {}));
  }));
  BW_CHECK(printed ? print(batch) : printed);
  return 0;
}

Result<int> report_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const AuditSelection selection, selection_of(arguments, store));
  BW_TRY(const Json figures, violation_report(store, selection));
  BW_CHECK(print(arguments.json ? json_line(figures) + "\n" : report_text(figures)));
  return 0;
}

Result<int> learn_command(const Arguments& arguments) {
  if (!arguments.run) return fail("name the run with --run ID; `blastwall run list` shows the ids");
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const std::string policy, learn_policy(store, *arguments.run));
  BW_CHECK(print(policy));
  return 0;
}

}  // namespace blastwall::cli
