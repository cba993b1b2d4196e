#include "workspace/history/file_tools.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/history/span_writer.hpp"
#include "workspace/history/tool_edit.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall::history {
namespace {

/// A live recorder writes several times a second while an open file changes.
constexpr std::int64_t kLongestLag = kNanosPerSecond;
/// So long may a person take to allow a tool.
constexpr std::int64_t kLongestWait = kNanosPerSecond * 3600 * 24;

std::string mark_of(const SpanName& span) {
  return join_path(marks_of(parent_path(span.folder)), file_name(span.folder));
}

Result<> set_mark(const std::string& path) {
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  return open_file(path, O_WRONLY | O_CREAT).map([](const Fd&) {});
}

/// The name itself and, if that is a link, where it leads. Folders that are missing come before each.
Strings targets_of(const Strings& paths) {
  Strings targets;
  for (const std::string& path : paths) {
    const std::string normal = normalize_path(path);
    for (const std::string& target :
         {join_path(resolve_path(parent_path(normal)), file_name(normal)), resolve_path(path)}) {
      Strings missing;
      for (std::string above{parent_path(target)}; !link_status(above); above = parent_path(above))
        missing.push_back(above);
      targets.insert(targets.end(), missing.rbegin(), missing.rend());
      targets.push_back(target);
    }
  }
  return targets;
}

bool touches_any(const Span& span, const Strings& targets) {
  return std::ranges::any_of(span.entries(),
                             [&](const Entry& entry) { return contains(targets, entry.path); });
}

Strings changed_in(const Span& span) {
  Disk disk;
  Strings paths;
  for (const Entry& entry : span.entries()) {
    if (!disk.stamp(entry.path).value_or(Stamp{}).is_still(entry.before.stamp)) paths.push_back(entry.path);
  }
  return paths;
}

void complete(const Setup& setup, const SpanName& name, Span span,
              const std::function<void(SpanWriter&)>& prepare) {
  Result<Space> space = Space::open(setup);
  if (!space) return;
  const Strings roots{setup.workspace};
  Workbench bench{setup, roots, std::move(*space)};
  SpanWriter writer{bench, name, std::move(span)};
  prepare(writer);
  writer.flush({});
  writer.close();
}

/// Of the span's plain files. None if one can't be read.
std::vector<Texts> texts_in(const Span& span) {
  constexpr std::size_t kLargestText = std::size_t{16} << 20;
  std::vector<Texts> files;
  for (const Entry& entry : span.entries()) {
    const Stamp& then = entry.before.stamp;
    const auto now = link_status(entry.path);
    const bool is_file = now && S_ISREG(now->st_mode);
    if (!then.is_file() && !is_file) continue;
    const auto version = std::ranges::find(span.versions(), id_of(then),
                                           [](const Version& kept) { return id_of(kept.stamp); });
    if (then.is_file() && version == span.versions().end()) return {};
    Result<std::string> before =
        then.is_file() ? read_file(span.path_of(*version), kLargestText) : std::string{};
    Result<std::string> after = is_file ? read_file(entry.path, kLargestText) : std::string{};
    if (!before || !after) return {};
    files.push_back({std::move(*before), std::move(*after)});
  }
  return files;
}

enum class Verdict { waits, has_run, has_run_with_others, never_ran };

void end_tools(const Setup& setup, const Catalog& catalog, const std::function<Verdict(const Span&)>& judge) {
  for (const FolderEntry& entry : list_folder(marks_of(catalog.folder()))) {
    const std::optional<SpanName> name = catalog.named(entry.name);
    if (!name || name->run_id != setup.run_id) continue;
    if (!exists(name->folder)) unlink(mark_of(*name).c_str());
    std::optional<Span> span = Span::take_over(name->folder).value_or(std::nullopt);
    const Verdict verdict = span ? judge(*span) : Verdict::waits;
    if (!span || verdict == Verdict::waits) continue;
    complete(setup, *name, std::move(*span), [&](SpanWriter& writer) {
      if (verdict == Verdict::never_ran) writer.disown();
      if (verdict == Verdict::has_run_with_others) writer.distrust_after(0);
    });
    unlink(mark_of(*name).c_str());
  }
}

Verdict without_word(const Span& span) {
  return next_moment() - span.written_at() > kLongestWait ? Verdict::never_ran : Verdict::waits;
}

Result<> keep_targets(Workbench& bench, const SpanName& name, const Strings& targets) {
  BW_CHECK(set_mark(mark_of(name)));
  BW_TRY(Span span, Span::create(name.folder));
  SpanWriter writer{bench, name, std::move(span)};
  for (const std::string& path : targets) {
    BW_TRY(const Stamp stamp, bench.stamper.stamp(Target{path}));
    BW_CHECK(writer.note(path, stamp));
    if (stamp.bytes_used > kLargestCopy) writer.give_up_on(stamp);
    BW_CHECK(writer.keep(path, stamp, {}));
  }
  return {};
}

}  // namespace

Result<> before_tool(const Setup& setup, const Strings& roots, std::uint64_t call, const Strings& paths) {
  Strings targets = targets_of(paths);
  std::erase_if(targets,
                [&](const std::string& path) { return !is_within_any(path, roots) || is_folder(path); });
  const Catalog catalog{setup.state_dir, setup.workspace};
  end_tools(setup, catalog, [&](const Span& span) {
    return touches_any(span, targets) ? Verdict::never_ran : without_word(span);
  });
  if (targets.empty()) return {};
  BW_TRY(Space space, Space::open(setup));
  if (space.is_due_for_trimming()) space.drop_what_is_too_old();
  Workbench bench{setup, roots, std::move(space)};
  BW_TRY(const SpanName name, catalog.make(setup.run_id, SpanName::Kind::call, call));
  Result<> kept = keep_targets(bench, name, targets);
  if (!kept) Span::remove(name.folder);
  return kept;
}

void after_tool(const Setup& setup, const Strings& paths, const Json& args) {
  const Strings targets = targets_of(paths);
  end_tools(setup, {setup.state_dir, setup.workspace}, [&](const Span& span) {
    if (!touches_any(span, targets)) return without_word(span);
    const std::vector<Texts> files = texts_in(span);
    return !files.empty() && goes_beyond_edit(args, files) ? Verdict::has_run_with_others : Verdict::has_run;
  });
}

Strings unconfirmed_changes(const Setup& setup, const std::function<bool(std::uint64_t call)>& has_run) {
  const Catalog catalog{setup.state_dir, setup.workspace};
  Strings notes;
  end_tools(setup, catalog, [&](const Span& span) {
    const Strings changed = changed_in(span);
    const std::uint64_t call = catalog.named(file_name(span.folder())).value_or(SpanName{}).call;
    if (!changed.empty() && has_run(call)) return Verdict::has_run;
    for (const std::string& path : changed) {
      notes.push_back(concat(shown_path(path, setup.workspace),
                             " has changed, but the agent never said that its file tool ran; if it did, use "
                             "`blastwall undo --call ",
                             std::to_string(call), " --force`"));
    }
    return Verdict::waits;
  });
  return first_few(notes, std::identity{});
}

std::string marks_of(std::string_view catalog) { return concat(catalog, "/tools-1"); }

std::string last_awaited_run(const Catalog& catalog) {
  std::string last;
  for (const FolderEntry& entry : list_folder(marks_of(catalog.folder()))) last = std::max(last, entry.name);
  return catalog.named(last).value_or(SpanName{}).run_id;
}

void drop_awaited(const Catalog& catalog, std::vector<SpanName>& spans) {
  std::set<std::string> awaited;
  for (const FolderEntry& entry : list_folder(marks_of(catalog.folder())))
    awaited.insert(join_path(catalog.folder(), entry.name));
  std::erase_if(spans, [&](const SpanName& span) { return awaited.contains(span.folder); });
}

void settle_abandoned(const Setup& setup, const std::vector<SpanName>& spans) {
  for (const SpanName& name : spans) {
    std::optional<Span> span = Span::take_over(name.folder).value_or(std::nullopt);
    if (!span || span->is_closed()) continue;
    const std::int64_t trusted_until = span->written_at() + kLongestLag;
    complete(setup, name, std::move(*span),
             [&](SpanWriter& writer) { writer.distrust_after(trusted_until); });
  }
}

}  // namespace blastwall::history
