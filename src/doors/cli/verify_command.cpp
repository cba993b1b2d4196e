#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "policy/settings.hpp"
#include "store/store.hpp"

namespace blastwall::cli {
namespace {

Json json_of(const ChainReport& report) {
  Json faults = Json::array();
  for (const ChainFault& fault : report.faults) {
    faults.push_back({{"kind", fault.kind},
                      {"seq", fault.seq == 0 ? Json() : Json(fault.seq)},
                      {"id", or_null(fault.id)},
                      {"detail", fault.detail}});
  }
  return {{"intact", report.fault_count == 0},      {"rows", report.rows},
          {"head", or_null(report.head)},           {"pruned", report.pruned},
          {"pruned_at", or_null(report.pruned_at)}, {"pruned_before", or_null(report.pruned_before)},
          {"pruned_faults", report.pruned_faults},  {"chained_later", report.chained_later},
          {"fault_count", report.fault_count},      {"faults", std::move(faults)},
          {"limits", ChainReport::kLimits}};
}

std::string chain_text(const ChainReport& report, bool had_earlier_head) {
  Strings lines;
  for (const ChainFault& fault : report.faults) lines.push_back(printable(fault.detail));
  if (report.fault_count > report.faults.size())
    lines.push_back(concat("and ", std::to_string(report.fault_count - report.faults.size()), " more"));
  if (report.fault_count > 0) {
    lines.push_back(concat("The chain is broken: ", counted(report.fault_count, "fault"), " in ",
                           counted(report.rows, "row"), "."));
  } else {
    lines.push_back(concat("The chain is intact: ", counted(report.rows, "row"),
                           had_earlier_head ? ", and the head that you gave is in it." : "."));
    lines.push_back("head " + printable(report.head));
  }
  if (report.pruned != 0)
    lines.push_back(
        concat("It starts after row ", std::to_string(report.pruned), "; the rows up to there are gone."));
  if (!report.pruned_at.empty()) {
    lines.push_back(printable(concat("The last prune on record was at ", report.pruned_at,
                                     ", of rows from before ", report.pruned_before, ".")));
  }
  if (report.pruned_faults > 0)
    lines.push_back(concat("The rows that were pruned had ", counted(report.pruned_faults, "fault"), "."));
  if (report.chained_later > report.pruned) {
    lines.push_back(concat("The rows up to row ", std::to_string(report.chained_later),
                           " were chained by an upgrade; a change before that can't be found."));
  }
  lines.emplace_back(ChainReport::kLimits);
  return join(lines, "\n");
}

}  // namespace

Result<int> audit_verify_command(const Arguments& arguments) {
  const std::string head = lowercase(trim(without_bom(arguments.head.value_or(""))));
  if (arguments.head && !is_chain_hash(head))
    return fail("--head: expected the 64 hex digits that an earlier `blastwall audit verify` printed");
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const ChainReport report, Store{state_dir}.verify_audit(head));
  BW_CHECK(print((arguments.json ? to_line(json_of(report)) : chain_text(report, !head.empty())) + "\n"));
  return report.fault_count == 0 ? 0 : 1;
}

}  // namespace blastwall::cli
