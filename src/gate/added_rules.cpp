#include "gate/added_rules.hpp"

#include "base/path.hpp"
#include "inspect/url.hpp"

namespace blastwall {
namespace {

bool fits_pattern(const std::string& pattern, std::string_view text) {
  return !pattern.empty() && matches_wildcard(pattern, text);
}

/// Whether the name is what the pattern names, or lies beneath that.
bool is_covered(const std::string& pattern, std::string_view name, std::string_view separator) {
  return !pattern.empty() &&
         (fits_pattern(pattern, name) ||
          fits_pattern(concat(pattern, pattern.ends_with(separator) ? "" : separator, "*"), name));
}

}  // namespace

bool matches(const AddedRule& rule, const Command& command) {
  const Runs& runs = command.runs();
  return fits_pattern(rule.program, runs.program) &&
         std::ranges::all_of(rule.args, [&](const std::string& pattern) {
           return std::ranges::any_of(runs.args,
                                      [&](const Word& word) { return matches_wildcard(pattern, word.text); });
         });
}

bool matches(const AddedRule& rule, const condition::PathUse& use) {
  const Access access = use.touches.access;
  if (rule.path.empty() || access == Access::look || rule.access == (changes(access) ? "read" : "write")) {
    return false;
  }
  const std::string& path = use.location.path;
  if (is_covered(rule.path, path, "/")) return true;
  // Reading or removing a folder whole reaches what is in it. Copying into one need not.
  const std::size_t star = rule.path.find('*');
  const std::string_view fixed =
      star == std::string::npos ? rule.path : parent_path(std::string_view{rule.path}.substr(0, star + 1));
  return use.touches.recursive && access != Access::write && is_within(fixed, path);
}

bool matches(const AddedRule& rule, const ReadsVariable& variable) {
  return fits_pattern(rule.variable, variable.name);
}

bool matches(const AddedRule& rule, const Connects& connects) {
  const auto named = rule.host.empty() ? std::nullopt : connection_to(rule.host, "");
  return named && fits_pattern(named->host, connects.host) &&
         (named->port == 0 || connects.port == 0 || named->port == connects.port);
}

bool matches(const AddedRule& rule, const Imports& imports) {
  return is_covered(rule.module, imports.module, ".") || is_covered(rule.module, imports.module, "/");
}

bool matches(const AddedRule& rule, const Calls& calls) { return fits_pattern(rule.function, calls.name); }

bool matches(const AddedRule& rule, const IssuesSql& statement) {
  if (rule.sql.empty()) return false;
  // A pattern may stop after the verb or the kind, and may leave out the kind or the object's schema.
  const std::string pattern = lowercase(rule.sql);
  const std::string_view object = statement.object;
  for (const std::string_view name : {object, object.substr(object.rfind('.') + 1)}) {
    if (is_covered(pattern, lowercase(concat(statement.verb, " ", statement.kind, " ", name)), " ") ||
        fits_pattern(pattern, lowercase(concat(statement.verb, " ", name)))) {
      return true;
    }
  }
  return false;
}

}  // namespace blastwall
