#include "inspect/code_reader.hpp"

#include "base/path.hpp"
#include "inspect/languages.hpp"
#include "inspect/patch.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall {
namespace {

std::string source_text(const RunsCode& code) {
  return code.argv.empty() ? code.code : shell::joined(code.argv);
}

/// Passes on to nested code what it has from the code around it.
void inherit(RunsCode& inner, const RunsCode& outer, Budget& budget) {
  if (!inner.cwd.starts_with('/') && !inner.cwd.starts_with(kUnknownPart)) {
    inner.cwd = inner.cwd.empty() ? outer.cwd : join_path(outer.cwd, inner.cwd);
  }
  budget.allocate(inner.cwd.size());
  for (const std::string& name : outer.assigned) budget.allocate(sizeof(std::string) + name.size());
  inner.assigned.insert(inner.assigned.end(), outer.assigned.begin(), outer.assigned.end());
  std::ranges::sort(inner.assigned);
  inner.elevated |= outer.elevated;
  inner.is_in_memory |= outer.is_in_memory && inner.language == Language::sql;
}

}  // namespace

std::optional<std::string> CodeReader::read(const RunsCode& code) { return read_together({&code, 1}); }

std::optional<std::string> CodeReader::read_together(std::span<const RunsCode> pieces) {
  Place start{.source = add_source(pieces.front().language, "", std::nullopt)};
  std::optional<std::string> first_error;
  for (const RunsCode& piece : pieces) {
    std::string& text = found_.sources[start.source].text;
    if (!text.empty()) text += '\n';
    start.offset = static_cast<std::uint32_t>(text.size());
    text += source_text(piece);
    Effects effects;
    auto error = inspect(piece, effects);
    adopt(std::move(effects), piece, start);
    if (!first_error) first_error = std::move(error);
  }
  return first_error;
}

bool CodeReader::parses(const RunsCode& code) {
  Effects unused;
  return !inspect(code, unused);
}

std::optional<std::string> CodeReader::inspect(const RunsCode& code, Effects& effects) {
  budget_.check_deadline();
  return row_of(code.language).inspect(code, {code.cwd, home_}, budget_, effects);
}

std::uint32_t CodeReader::add_source(Language language, std::string text, std::optional<Place> within) {
  budget_.allocate(sizeof(Source) + text.size());
  found_.sources.push_back({language, std::move(text), within});
  return static_cast<std::uint32_t>(found_.sources.size() - 1);
}

void CodeReader::adopt(Effects effects, const RunsCode& code, Place start) {
  // Each inspection numbers its pipelines from 1.
  const int earlier_pipelines = pipelines_;
  for (Effect& effect : effects) {
    if (auto* runs = std::get_if<Runs>(&effect); runs != nullptr && runs->pipeline != 0) {
      runs->pipeline += earlier_pipelines;
      pipelines_ = std::max(pipelines_, runs->pipeline);
    }
  }
  // An attached database may be a file.
  const bool is_scratch =
      code.is_in_memory && std::ranges::none_of(effects, [](const Effect& effect) {
        const auto* sql = std::get_if<IssuesSql>(&effect);
        return sql != nullptr ? sql->verb == "ATTACH" : std::holds_alternative<Touches>(effect);
      });
  for (Effect& effect : effects) {
    place_of(effect).source = start.source;
    place_of(effect).offset += start.offset;
    const auto* variable = std::get_if<ReadsVariable>(&effect);
    if (variable != nullptr && std::ranges::binary_search(code.assigned, variable->name)) continue;
    if (auto* sql = std::get_if<IssuesSql>(&effect)) sql->is_temporary |= is_scratch;
    if (auto* runs = std::get_if<Runs>(&effect)) {
      runs->elevated |= code.elevated;
      add_patched_files(*runs, code.cwd);
    }
    if (auto* inner = std::get_if<RunsCode>(&effect)) {
      inherit(*inner, code, budget_);
      budget_.room_in(found_.effects).push_back(effect);
      read_nested(*inner);
    } else {
      budget_.room_in(found_.effects).push_back(std::move(effect));
    }
  }
}

void CodeReader::read_nested(const RunsCode& code) {
  const Budget::Level level{budget_};
  std::string text = source_text(code);
  // A loop may run the same code many times. An argv is not told from another by its text.
  const auto source = static_cast<std::uint32_t>(found_.sources.size());
  if (code.argv.empty()) {
    const auto [before, is_new] =
        read_before_.emplace(Context{std::hash<std::string>{}(text), code.language, code.dialect,
                                     code.elevated, code.is_in_memory, code.cwd, code.assigned},
                             source);
    budget_.work(text.size());
    if (!is_new && found_.sources[before->second].text == text) return;
  }
  const auto length = static_cast<std::uint32_t>(text.size());
  add_source(code.language, std::move(text), code.place);
  Effects effects;
  if (inspect(code, effects)) effects.emplace_back(Unknowable{"code that doesn't parse", {0, 0, length}});
  adopt(std::move(effects), code, {.source = source});
}

void CodeReader::add_patched_files(const Runs& runs, const std::string& cwd) {
  if (runs.program != "apply_patch" || runs.args.empty()) return;
  for (const PatchedFile& file : files_in_patch(runs.args.front().text)) {
    budget_.allocate(sizeof(Effect) + cwd.size());
    found_.effects.emplace_back(Touches{{join_path(cwd, file.name), {}}, file.access, false, {}, runs.place});
  }
}

}  // namespace blastwall
