#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "inspect/budget.hpp"
#include "inspect/inspection.hpp"

namespace blastwall {

/// Hands code to the inspector of its language, and in turn the code that it runs, to any depth. Adds the
/// sources and effects to an Inspection. Throws LimitPassed.
class CodeReader {
 public:
  CodeReader(Inspection& found, std::string home) : found_{found}, home_{std::move(home)} {}

  /// Reads code that the call itself holds, and returns its syntax error.
  std::optional<std::string> read(const RunsCode& code);
  /// The same for pieces of one language that run one by one. Together they make one source.
  std::optional<std::string> read_together(std::span<const RunsCode> pieces);
  /// Whether the code parses. Adds nothing.
  bool parses(const RunsCode& code);
  Budget& budget() { return budget_; }

 private:
  /// All that the effects of nested code depend on, with a hash for its text.
  using Context = std::tuple<std::size_t, Language, SqlDialect, bool, bool, std::string, Strings>;

  std::optional<std::string> inspect(const RunsCode& code, Effects& effects);
  std::uint32_t add_source(Language language, std::string text, std::optional<Place> within);
  /// Adds the effects of `code`, which starts at `start`, each followed by those of the code that it runs.
  void adopt(Effects effects, const RunsCode& code, Place start);
  void read_nested(const RunsCode& code);
  void add_patched_files(const Runs& runs, const std::string& cwd);

  Inspection& found_;
  std::string home_;
  Budget budget_;
  std::map<Context, std::uint32_t> read_before_;
  int pipelines_ = 0;
};

}  // namespace blastwall
