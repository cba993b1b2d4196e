#include "inspect/summary.hpp"

#include <array>

namespace blastwall::test {
namespace {

struct Summary {
  std::string operator()(const Runs& runs) const {
    std::string text = concat(runs.elevated ? "elevated " : "runs ", runs.program);
    for (const Word& arg : runs.args) text += " " + arg.text;
    return text;
  }
  std::string operator()(const Touches& touches) const {
    constexpr std::array kVerbs{"look ", "read ", "write ", "remove "};
    return concat(kVerbs.at(static_cast<std::size_t>(touches.access)), touches.recursive ? "-r " : "",
                  touches.path.glob.empty() ? touches.path.text : "glob " + touches.path.glob);
  }
  std::string operator()(const Connects& connects) const {
    return concat(connects.sends ? "sends " : "connects ", connects.host,
                  connects.port != 0 ? ":" + std::to_string(connects.port) : "");
  }
  std::string operator()(const RunsCode& code) const {
    constexpr std::array kLanguages{"shell", "python", "javascript", "typescript", "sql"};
    return concat("code ", kLanguages.at(static_cast<std::size_t>(code.language)));
  }
  std::string operator()(const IssuesSql& sql) const {
    std::string text = sql.verb;
    for (const std::string& part : {sql.kind, sql.object}) text += part.empty() ? "" : " " + part;
    return concat(text, sql.is_unbounded ? " (all)" : "", sql.is_temporary ? " (temporary)" : "");
  }
  std::string operator()(const ReadsVariable& variable) const { return "variable " + variable.name; }
  std::string operator()(const RunsUnreadCode& code) const { return "unread " + code.language; }
  std::string operator()(const Invokes& invokes) const {
    return concat(invokes.service, ":", invokes.action);
  }
  std::string operator()(const Imports& imports) const { return "imports " + imports.module; }
  std::string operator()(const Calls& calls) const { return "calls " + calls.name; }
  std::string operator()(const Unknowable&) const { return "unknowable"; }
};

}  // namespace

Result<Inspection> inspected(const std::string& tool, const Json& args) {
  const Call call{tool, args};
  return inspect_call(call, tool_of(call, {}), {"/ws", "/home/me"});
}

Result<Effects> effects_of_shell(const Json& command) {
  BW_TRY(Inspection inspection, inspected("bash", {{"command", command}}));
  return std::move(inspection.effects);
}

std::string summarize(const Effect& effect) {
  std::string line = std::visit(Summary{}, effect);
  std::ranges::replace(line, kUnknownPart, '?');
  return line;
}

Strings summarize(const Result<Effects>& effects) {
  if (!effects) return {"refused: " + effects.error().message};
  Strings lines;
  for (const Effect& effect : *effects) lines.push_back(summarize(effect));
  return lines;
}

std::string without_programs(const Strings& summaries) {
  Strings lines;
  for (const std::string& line : summaries) {
    if (!line.starts_with("runs ") && !contains(lines, line)) lines.push_back(line);
  }
  return join(lines, "; ");
}

}  // namespace blastwall::test
