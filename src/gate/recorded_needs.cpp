#include "gate/recorded_needs.hpp"

#include <array>

namespace blastwall {
namespace {

constexpr int kNeedsVersion = 1;
constexpr std::array<std::string_view, 5> kKindNames{"none", "tool", "read", "write", "host"};

Json encode(const std::vector<Need>& needs) {
  Json list = Json::array();
  for (const Need& need : needs) list.push_back({{"kind", name_of(need.kind)}, {"name", need.name}});
  return list;
}

std::vector<Need> decode(const Json& list) {
  std::vector<Need> needs;
  for (const Json& need : list) {
    const auto* kind = std::ranges::find(kKindNames, need.at("kind").get<std::string>());
    needs.push_back(
        {kind == kKindNames.end() ? Need::Kind::none : static_cast<Need::Kind>(kind - kKindNames.begin()),
         need.at("name")});
  }
  return needs;
}

}  // namespace

std::string_view name_of(Need::Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

Json metadata_for_learning(const Examination& examination, double cost_usd, bool enforces,
                           std::uint64_t calls_so_far) {
  const Needs& needs = examination.needs;
  std::string obstacle = needs.obstacle;
  // The judge and a person have their say after the gate.
  for (const Finding& finding : examination.findings) {
    if (finding.need.kind != Need::Kind::none || finding.violation_type == "cap_exceeded") continue;
    obstacle = finding.rule;
    break;
  }
  Json metadata{{"calls_so_far", calls_so_far},
                {"needs",
                 {{"version", kNeedsVersion},
                  {"grants", encode(needs.grants)},
                  {"watched", encode(needs.watched)},
                  {"obstacle", obstacle},
                  {"is_cut", needs.is_cut},
                  {"bytes", examination.declared_bytes},
                  {"cost_usd", cost_usd}}}};
  if (!enforces && !examination.findings.empty() && examination.findings[0].severity == Severity::kill)
    metadata["would_kill"] = true;
  return metadata;
}

std::optional<RecordedNeeds> needs_in(const Json& metadata) {
  try {
    const Json& stored = metadata.at("needs");
    if (stored.at("version") != kNeedsVersion) return std::nullopt;
    return RecordedNeeds{{decode(stored.at("grants")), decode(stored.at("watched")), stored.at("obstacle"),
                          stored.at("is_cut")},
                         stored.at("bytes"),
                         stored.at("cost_usd")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace blastwall
