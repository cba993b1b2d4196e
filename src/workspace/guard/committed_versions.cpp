#include "workspace/guard/committed_versions.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/writers.hpp"
#include "policy/host_git.hpp"
#include "policy/repository.hpp"

namespace blastwall::guard {
namespace {

constexpr std::string_view kTipsList = "tips";
constexpr std::string_view kVersionsList = "versions";
/// A person's commit may take in what a sandbox has staged.
constexpr std::string_view kObjectsList = "sandboxes-objects";
constexpr std::string_view kMarkPrefix = "at-work-";
/// The newest commits come first, so only very old versions of a very large repository stay unknown.
constexpr std::chrono::seconds kLongestReading{2};

std::string entry_for(std::string_view mode, std::string_view id, std::string_view path) {
  return concat(mode, " ", id, " ", path);
}

/// The entries by which git could know this version, with either hash and either line ending.
Strings entries_for(std::string_view path, const FileVersion& version) {
  if (!version.exists()) return {entry_for("000000", "", path)};
  std::string_view mode = version.is_executable() ? "100755" : "100644";
  if (version.is_link()) mode = "120000";
  Strings entries;
  for (const std::string& content : {version.content, replace_all(version.content, "\r\n", "\n")}) {
    const std::string object =
        concat("blob ", std::to_string(content.size()), std::string_view{"\0", 1}, content);
    for (const std::string& id : {sha1_hex(object), sha256_hex(object)})
      entries.push_back(entry_for(mode, id, path));
  }
  return entries;
}

std::optional<Strings> tips_of(const Policy& policy, const std::string& git_dir) {
  if (!link_status(git_dir + "/HEAD") || !link_status(git_dir + "/objects")) return Strings{};
  const GitAnswer answer = ask_git(policy, {"--git-dir", git_dir, "rev-list", "--no-walk=unsorted", "--all"});
  if (!answer.has_succeeded) return std::nullopt;
  const std::vector<std::string_view> lines = split(answer.output, '\n');
  return Strings{lines.begin(), lines.end()};
}

Strings without(Strings entries, const std::set<std::string, std::less<>>& known) {
  std::erase_if(entries, [&](const std::string& entry) { return known.contains(entry); });
  return entries;
}

/// A ref can name the index, whose changes are not followed, and so come to stand for a commit unseen.
bool has_sound_index(const std::string& git_dir) {
  return std::ranges::all_of(std::array{"/index", "/index.lock"}, [&](const char* name) {
    const Result<Fd> file = open_file(git_dir + name, O_RDONLY | O_NONBLOCK);
    std::array<char, 4> start{};
    return !file || read(file->get(), start.data(), start.size()) == 0 ||
           std::string_view{start.data(), start.size()} == "DIRC";
  });
}

}  // namespace

void CommittedVersions::Work::add(const std::string& git_dir, const std::string& path) {
  constexpr std::size_t kShortestRest = 38;
  if (!path.starts_with(git_dir + "/objects/")) {
    changed.insert(path);
  } else if (file_name(parent_path(path)) == "pack" || file_name(parent_path(path)) == "info") {
    has_packed = true;
  } else if (file_name(path).size() >= kShortestRest && file_name(parent_path(path)).size() == 2) {
    objects.insert(concat(file_name(parent_path(path)), file_name(path)));
  }
}

/// The folders of git data that hold this path, and that a work tree could use.
Strings CommittedVersions::repositories_of(const std::string& path) const {
  const std::size_t name = (folded(path) + "/").rfind("/.git/");
  Strings found;
  if (name != kNowhere && name + 5 <= path.size()) found.push_back(path.substr(0, name + 5));
  if (found.empty() && !policy_.git_dirs.empty()) {
    const std::string& shared = *std::ranges::min_element(policy_.git_dirs, {}, &std::string::size);
    if (is_within(path, shared)) found.push_back(shared);
  }
  // Even `git status` changes the index.
  if (found.empty() || is_one_of(path.substr(found.front().size()), {"/index", "/index.lock"})) return {};
  const std::size_t modules = path.find("/modules/", found.front().size());
  for (std::string_view folder = parent_path(path); modules != kNowhere && folder.size() > modules + 9;
       folder = parent_path(folder)) {
    if (at_work_.contains(std::string{folder}) || files_.is_git_data(folder, true))
      found.emplace_back(folder);
  }
  return found;
}

bool CommittedVersions::is_ready_for(const std::string& path) {
  if (path.find("/modules/") != kNowhere && path.find(".git/") != kNowhere) return false;
  const Strings repositories = repositories_of(path);
  if (repositories.empty()) return true;
  const auto work = at_work_.find(repositories.front());
  if (work != at_work_.end()) work->second.add(work->first, path);
  return work != at_work_.end();
}

Result<> CommittedVersions::before_change(const std::string& path) {
  for (const std::string& git_dir : repositories_of(path)) {
    BW_CHECK(begin_work(git_dir));
    at_work_[git_dir].add(git_dir, path);
  }
  return {};
}

Result<> CommittedVersions::begin_work(const std::string& git_dir) {
  if (at_work_.contains(git_dir)) return {};
  BW_TRY(const Fd turn, catch_up(git_dir));
  const std::string mark =
      concat(Notebook{policy_.state_dir, git_dir}.folder(), "/", kMarkPrefix, new_uuid());
  Work work;
  BW_TRY(work.lock, open_file(mark, O_RDONLY | O_CREAT));
  flock(work.lock.get(), LOCK_EX);
  at_work_.emplace(git_dir, std::move(work));
  return {};
}

/// Notes the tips and, unless a sandbox may have made them, their versions. Returns the notebook's lock.
Result<Fd> CommittedVersions::catch_up(const std::string& git_dir) const {
  const Notebook notebook{policy_.state_dir, git_dir};
  BW_CHECK(make_folders(notebook.folder()));
  BW_TRY(Fd turn, open_file(notebook.folder(), O_RDONLY | O_DIRECTORY));
  flock(turn.get(), LOCK_EX);
  Strings ended_marks;
  for (const FolderEntry& entry : list_folder(notebook.folder())) {
    if (!entry.name.starts_with(kMarkPrefix)) continue;
    const std::string mark = join_path(notebook.folder(), entry.name);
    const Result<Fd> lock = open_file(mark, O_RDONLY);
    if (!lock || flock(lock->get(), LOCK_EX | LOCK_NB) != 0) return turn;
    ended_marks.push_back(mark);
  }
  const std::optional<Strings> tips = tips_of(policy_, git_dir);
  if (!tips) return turn;
  const auto earlier = notebook.read(kTipsList);
  const Strings news = without(*tips, earlier);
  if (ended_marks.empty() && !news.empty() && has_sound_index(git_dir)) note_versions(git_dir, news, earlier);
  if (notebook.add(kTipsList, news)) {
    for (const std::string& mark : ended_marks) unlink(mark.c_str());
  }
  return turn;
}

void CommittedVersions::note_versions(const std::string& git_dir, const Strings& tips,
                                      const std::set<std::string, std::less<>>& earlier_tips) const {
  std::string range = join(tips, "\n") + "\n";
  for (const std::string& tip : earlier_tips) range += concat("^", tip, "\n");
  // Each commit gives only what it has changed, so one on top of a sandbox's doesn't vouch for that.
  std::string changes =
      ask_git(policy_,
              {"--git-dir", git_dir, "log", "--ignore-missing", "--stdin", "--format=", "--raw", "-z", "-c",
               "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-color"},
              range, kLongestReading)
          .output;
  changes.resize(changes.rfind('\0') + 1);
  const std::string top = top_of(git_dir);
  const Notebook notebook{policy_.state_dir, git_dir};
  const auto sandboxes_objects = notebook.read(kObjectsList);
  std::set<std::string> found;
  std::map<std::string_view, bool> is_guarded;
  const std::vector<std::string_view> pieces = split(changes, '\0');
  for (std::size_t at = 0; at + 1 < pieces.size(); ++at) {
    // ":old-mode new-mode old-id new-id status", with a colon, a mode and an id for each parent.
    const std::vector<std::string_view> words = split(trim(pieces[at]), ' ');
    if (words.size() < 5 || !words[0].starts_with(':')) continue;
    const std::string_view path = pieces[++at];
    const auto [verdict, is_new] = is_guarded.try_emplace(path);
    if (is_new) verdict->second = files_.use_by_names(join_path(top, path)) != HostUse::none;
    if (!verdict->second) continue;
    const std::size_t sides = words.size() / 2;
    if (words.back() == "A" || words.back() == "D") found.insert(entry_for("000000", "", path));
    if (!sandboxes_objects.contains(words[2 * sides - 1]))
      found.insert(entry_for(words[sides - 1], words[2 * sides - 1], path));
    // With no earlier tips, every parent is a person's too.
    if (earlier_tips.empty() && sides == 2) found.insert(entry_for(words[0].substr(1), words[2], path));
  }
  static_cast<void>(
      notebook.add(kVersionsList, without({found.begin(), found.end()}, notebook.read(kVersionsList))));
}

bool CommittedVersions::has(const std::string& path, const FileVersion& version) {
  std::string top{parent_path(path)};
  while (top != "/" && !files_.is_or_will_be(top + "/.git")) top = parent_path(top);
  const auto nearest = find_repository(top, policy_.home);
  if (top == "/" ||
      (!version.exists() && !(nearest && files_.is_or_will_be(nearest->git_dir + "/index.lock"))))
    return false;
  const Strings entries = entries_for(std::string_view{path}.substr(top.size() + 1), version);
  // A clone of the workspace's repository may have its versions.
  for (const auto& repository : {nearest, find_repository(policy_.workspace, policy_.home)}) {
    if (!repository || !contains(repositories_of(repository->common_dir + "/HEAD"), repository->common_dir))
      continue;
    const std::string& git_dir = repository->common_dir;
    if (!versions_.contains(git_dir)) {
      if (!at_work_.contains(git_dir)) static_cast<void>(catch_up(git_dir));
      versions_[git_dir] = Notebook{policy_.state_dir, git_dir}.read(kVersionsList);
    }
    if (without(entries, versions_[git_dir]).size() < entries.size()) return true;
  }
  return false;
}

/// Those of guarded files. A pack doesn't tell by its name what it holds.
std::set<std::string> CommittedVersions::staged_blobs(const std::string& git_dir) const {
  const std::string top = top_of(git_dir);
  const std::string staged = ask_git(policy_, {"--git-dir", git_dir, "ls-files", "--stage", "-z"}).output;
  std::set<std::string> blobs;
  for (const std::string_view line : split(staged, '\0')) {
    const std::vector<std::string_view> words = split(line.substr(0, line.find('\t')), ' ');
    if (words.size() == 3 &&
        files_.use_by_names(join_path(top, line.substr(line.find('\t') + 1))) != HostUse::none)
      blobs.emplace(words[1]);
  }
  return blobs;
}

std::string CommittedVersions::top_of(const std::string& git_dir) const {
  return file_name(git_dir) == ".git" ? std::string{parent_path(git_dir)} : policy_.workspace;
}

void CommittedVersions::settle(bool has_processes) {
  versions_.clear();
  const auto is_open = [](const std::string& path) {
    const Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    return file && has_writers(*file).value_or(false);
  };
  for (auto work = at_work_.begin(); work != at_work_.end();) {
    if (has_processes && std::ranges::any_of(work->second.changed, is_open)) {
      ++work;
      continue;
    }
    std::set<std::string>& objects = work->second.objects;
    if (work->second.has_packed) objects.merge(staged_blobs(work->first));
    static_cast<void>(
        Notebook{policy_.state_dir, work->first}.add(kObjectsList, {objects.begin(), objects.end()}));
    // The mark goes once the tips are noted, here or by whoever is the last at work.
    flock(work->second.lock.get(), LOCK_UN);
    static_cast<void>(catch_up(work->first));
    work = at_work_.erase(work);
  }
}

}  // namespace blastwall::guard
