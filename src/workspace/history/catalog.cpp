#include "workspace/history/catalog.hpp"

#include <cerrno>
#include <charconv>
#include <ranges>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace blastwall::history {
namespace {

constexpr std::string_view kRevertsMagic = "blastwall-reverts 1";
constexpr const char* kReverts = "/reverts";

}  // namespace

std::string Catalog::top_in(const std::string& state_dir) { return resolve_path(state_dir + "/history"); }

Catalog::Catalog(const std::string& state_dir, const std::string& workspace)
    : folder_{join_path(top_in(state_dir), sha256_hex(workspace).substr(0, 24))} {}

std::vector<Catalog> Catalog::all_in(const std::string& state_dir) {
  const std::string top = top_in(state_dir);
  std::vector<Catalog> all;
  for (const FolderEntry& entry : list_folder(top)) {
    if (entry.is_folder) all.push_back(Catalog{join_path(top, entry.name)});
  }
  return all;
}

std::string Catalog::time_of(std::string timestamp) {
  std::erase(timestamp, ':');
  return timestamp;
}

std::optional<SpanName> Catalog::named(std::string_view name) const {
  const std::vector<std::string_view> parts = split(name, '_');
  if (parts.size() != 3) return std::nullopt;
  SpanName span{join_path(folder_, name), std::string{parts[0]}, std::string{parts[1]}};
  if (parts[2] == "undo") span.kind = SpanName::Kind::undo;
  if (parts[2] == "redo") span.kind = SpanName::Kind::redo;
  std::from_chars(parts[2].data(), parts[2].data() + parts[2].size(), span.call);
  return span;
}

std::vector<SpanName> Catalog::spans() const {
  std::vector<SpanName> all;
  for (const FolderEntry& entry : list_folder(folder_)) {
    if (auto span = named(entry.name)) all.push_back(std::move(*span));
  }
  std::ranges::sort(all, {}, &SpanName::folder);
  return all;
}

Result<SpanName> Catalog::make(const std::string& run_id, SpanName::Kind kind, std::uint64_t call) const {
  std::string what = kind == SpanName::Kind::undo ? "undo" : "redo";
  if (kind == SpanName::Kind::call) what = std::to_string(call);
  while (true) {
    SpanName span{"", time_of(timestamp_now()), run_id, kind, call};
    span.folder = concat(folder_, "/", span.time, "_", run_id, "_", what);
    if (mkdir(span.folder.c_str(), S_IRWXU) == 0) return span;
    if (errno == ENOENT) {
      BW_CHECK(make_folders(folder_));
    } else if (errno != EEXIST) {
      return fail(errno, "make a folder in", folder_);
    }
  }
}

Result<> Catalog::set_reverted(const SpanName& span, const std::vector<SpanName>& reverted) {
  Strings lines{std::string{kRevertsMagic}};
  for (const SpanName& other : reverted) lines.emplace_back(file_name(other.folder));
  return replace_file(span.folder + kReverts, join(lines, "\n") + "\n");
}

std::vector<SpanName> Catalog::reverted_by(const SpanName& span) const {
  if (span.kind == SpanName::Kind::call || !exists(span.folder + "/record")) return {};
  const std::string text = read_file(span.folder + kReverts, SIZE_MAX - 1).value_or("");
  std::vector<SpanName> reverted;
  for (const std::string_view line : split(text, '\n')) {
    if (auto other = named(line)) reverted.push_back(std::move(*other));
  }
  return reverted;
}

/// From the newest back, because an undo that was redone takes nothing back.
std::set<std::string> Catalog::taken_back(const std::vector<SpanName>& spans) const {
  std::set<std::string> folders;
  for (const SpanName& span : std::views::reverse(spans)) {
    if (folders.contains(span.folder)) continue;
    for (SpanName& other : reverted_by(span)) folders.insert(std::move(other.folder));
  }
  return folders;
}

}  // namespace blastwall::history
