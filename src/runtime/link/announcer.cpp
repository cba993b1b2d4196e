#include "runtime/link/announcer.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall::link {

Announcer::Announcer(const ChangeKeepers& history, std::uint64_t call, const std::string& set_aside)
    : roots_{history.roots()},
      keeper_{history.open()},
      guard_{history.open_guard(*keeper_)},
      set_aside_{resolve_path(set_aside)} {
  keeper_->charge_to(call, false);
}

Care Announcer::care_for(const std::string& path, bool is_new) {
  if (!is_within_any(path, roots_)) return Care::none;
  const Care care = guard_->before(path);
  if (care != Care::refused && (!is_new || !guard_->could_make_repository(path) || guard_->allows_name(path)))
    return care;
  if (refused_.insert(path).second) causes_.push_back(path + " is left as it is, because it is guarded");
  return Care::refused;
}

void Announcer::offer(const std::string& path, const Result<FileVersion>& version) {
  const Result<> done =
      version.and_then([&](const FileVersion& wanted) { return guard_->offer(path, wanted); });
  if (!done) guard_->note_refusal(path, done.error());
}

bool Announcer::allows(const std::string& path, Intent intent) {
  if (!is_within_any(path, roots_)) return true;
  const Result<> kept = keeper_->before({path}, intent);
  if (!kept && refused_.insert(path).second)
    causes_.push_back(concat(path, " is left as it is: ", kept.error().message));
  return kept.has_value();
}

bool Announcer::is_blocked(const std::string& path, bool is_folder) const {
  if (refused_.empty()) return false;
  for (std::string_view above = path; above != "/"; above = parent_path(above)) {
    if (refused_.contains(above)) return true;
  }
  const auto beneath = refused_.lower_bound(path + "/");
  return !is_folder && beneath != refused_.end() && is_within(*beneath, path);
}

Result<std::string> Announcer::place_for(const std::string& path) {
  BW_CHECK(make_folders(set_aside_));
  has_set_aside_ = true;
  BW_TRY(Fd folder, open_file(set_aside_, O_PATH | O_DIRECTORY));
  // The guest may have put a link on the way.
  for (const std::string_view part : split(parent_path(path), '/')) {
    if (part.empty()) continue;
    const std::string name{part};
    mkdirat(folder.get(), name.c_str(), S_IRWXU);
    Fd inner = open_without_links(folder.get(), name.c_str(), O_PATH | O_DIRECTORY);
    if (!inner) return fail(errno, "set aside", path);
    folder = std::move(inner);
  }
  return set_aside_ + path;
}

Strings Announcer::finish() {
  Strings notes = first_few(causes_, std::identity{});
  if (has_set_aside_) notes.push_back("the sandbox's versions are beneath " + set_aside_);
  std::ranges::move(guard_->settle(false), std::back_inserter(notes));
  std::ranges::move(keeper_->finish(), std::back_inserter(notes));
  return notes;
}

}  // namespace blastwall::link
