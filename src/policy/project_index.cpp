#include "policy/project_index.hpp"

#include <fcntl.h>

#include <map>

#include "base/clock.hpp"
#include "base/codec.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/host_files.hpp"
#include "policy/notebook.hpp"
#include "policy/project_secrets.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kMovedList = "moved-secrets";
constexpr std::int64_t kPausePerWalk = 1000;
/// A change within the same tick of the file system's clock would leave a folder's time as it is.
constexpr std::int64_t kCoarsestTick = 2 * kNanosPerSecond;
/// A folder of this size holds thousands of names, and between walks is asked only for the usual ones.
constexpr off_t kLargestRelisted = 131072;

constexpr std::size_t kFewEntries = 8;
constexpr std::size_t kMostNewFolders = 16;
constexpr std::int64_t kSecondsOfFilling = 300;

struct IndexedFolder {
  std::int64_t changed = 0;  ///< 0 if it must be listed again.
  Strings subfolders;
  Strings files;
  bool leads_out = false;
};
void fields(auto& codec, IndexedFolder& folder) {
  codec(folder.changed, folder.subfolders, folder.files, folder.leads_out);
}

bool is_manifest(std::string_view name) {
  return is_one_of(name, {"package.json",     "deno.json",        "pyproject.toml", "setup.py",
                          "requirements.txt", "Pipfile",          "manage.py",      "Cargo.toml",
                          "go.mod",           "Gemfile",          "composer.json",  "pom.xml",
                          "build.gradle",     "build.gradle.kts", "mix.exs",        "pubspec.yaml",
                          "Package.swift",    "Dockerfile",       "compose.yaml",   "docker-compose.yml",
                          "main.tf",          "wrangler.toml",    "serverless.yml"}) ||
         name.ends_with(".csproj");
}

/// Key generators close a key to other users, and a checkout by git leaves it open. Tests and builds need the
/// keys that were made for them.
bool looks_like_own_key(const std::string& path, std::string_view workspace) {
  const auto is_for_tests = [](std::string_view folder) {
    const std::string name = folded(folder);
    return name.find("test") != kNowhere ||
           is_one_of(name, {"fixtures", "spec", "e2e", "example", "examples", "build", "target", "out"});
  };
  if (path.ends_with(".json") ||
      std::ranges::any_of(split(parent_path(path).substr(workspace.size()), '/'), is_for_tests))
    return false;
  const auto status = link_status(path);
  return status && (status->st_mode & S_IROTH) == 0;
}

bool is_python_environment(const std::string& folder) { return exists(folder + "/pyvenv.cfg"); }

std::int64_t nanos_since_epoch() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

class Indexer {
 public:
  explicit Indexer(const Policy& policy)
      : policy_{policy}, notebook_{policy.state_dir, policy.workspace}, patterns_{hidden_patterns(policy)} {
    std::erase_if(patterns_, [](const std::string& pattern) { return !contains(pattern, '*'); });
  }

  ProjectIndex run() {
    const std::string path =
        concat(notebook_.folder(), "/index-", sha256_hex(join(patterns_, "\n")).substr(0, 8));
    const std::string stored = read_file(path, SIZE_MAX - 1).value_or("");
    Decoder decode{stored};
    decode(walked_at_, next_walk_, folders_);
    if (!decode.is_complete()) folders_.clear();
    if (folders_.empty() || now_ >= next_walk_ || now_ < walked_at_) {
      walk();
    } else {
      refresh();
    }
    if (has_news_ && exists(policy_.state_dir)) save(path);
    ProjectIndex index;
    std::set<std::string, std::less<>> files = notebook_.read(kMovedList);
    for (const auto& [folder, entry] : folders_) {
      index.watched_folders.push_back(folder);
      if (entry.leads_out) index.outward_folders.push_back(folder);
      for (const std::string& name : entry.files) files.insert(join_path(folder, name));
    }
    index.secret_files.assign(files.begin(), files.end());
    return index;
  }

 private:
  void walk() {
    earlier_ = std::exchange(folders_, {});
    const std::chrono::nanoseconds before = thread_time();
    look_at(policy_.workspace, true);
    walked_at_ = now_;
    next_walk_ = now_ + std::max(kNanosPerSecond, kPausePerWalk * (thread_time() - before).count());
    has_news_ = true;
  }

  void refresh() {
    earlier_ = folders_;
    for (const auto& [folder, entry] : earlier_) {
      const auto status = link_status(folder);
      if (!status || !S_ISDIR(status->st_mode)) {
        has_news_ |= folders_.erase(folder) > 0;
      } else if (status->st_size > kLargestRelisted) {
        for (const char* name : {".env", ".env.local"}) folders_[folder].files.emplace_back(name);
      } else if (changed_at(*status) != entry.changed || entry.changed == 0) {
        look_at(folder, false);
      }
    }
  }

  std::int64_t changed_at(const struct stat& status) const {
    const std::int64_t time = status.st_ctim.tv_sec * kNanosPerSecond + status.st_ctim.tv_nsec;
    return now_ - time < kCoarsestTick ? 0 : time;
  }

  bool is_package(const std::string& folder, const std::vector<FolderEntry>& entries) const {
    return folder == policy_.workspace || std::ranges::any_of(entries, is_manifest, &FolderEntry::name) ||
           (parent_path(folder) == policy_.workspace &&
            is_one_of(file_name(folder), {"certs", "keys", "secrets", ".secrets", "config", "ssl"}));
  }

  /// A sandbox could put such a sign into any folder, so it counts only with the usual names.
  bool is_output(const std::string& folder, const std::vector<FolderEntry>& entries,
                 const IndexedFolder& known) const {
    const std::string_view name = file_name(folder);
    const auto marks_output = [](const FolderEntry& entry) {
      return is_one_of(entry.name, {"CACHEDIR.TAG", "pyvenv.cfg"});
    };
    const auto is_environment = [&](const std::string& inner) {
      return is_python_environment(join_path(folder, inner));
    };
    return folder != policy_.workspace &&
           (name.starts_with('.') || name == "target" || name.ends_with("env")) &&
           std::ranges::any_of(entries, marks_output) &&
           std::ranges::all_of(known.subfolders, is_environment);
  }

  /// A person who has just made a folder may be about to make it a package.
  bool is_being_filled(const struct stat& status, const std::vector<FolderEntry>& entries) {
    return entries.size() <= kFewEntries &&
           now_ / kNanosPerSecond - status.st_ctim.tv_sec < kSecondsOfFilling &&
           std::ranges::count(entries, ".git", &FolderEntry::name) == 0 && ++new_folders_ <= kMostNewFolders;
  }

  /// Goes into all subfolders, or only into new ones. True if the folder is to be watched.
  bool look_at(const std::string& folder, bool goes_into_all) {
    const auto status = link_status(folder);
    std::vector<FolderEntry> entries = list_folder(folder);
    if (!status) return false;
    const auto found = earlier_.find(folder);
    const IndexedFolder known = found == earlier_.end() ? IndexedFolder{} : found->second;
    // `pip config --site` puts settings at the top of an environment, and tox has its environments in its
    // output.
    const bool is_environment = std::ranges::count(entries, "pyvenv.cfg", &FolderEntry::name) > 0;
    if (is_output(folder, entries, known)) {
      std::erase_if(entries, [&](const FolderEntry& entry) {
        return entry.is_folder && (is_environment || !is_python_environment(join_path(folder, entry.name)));
      });
    }
    const bool takes_keys = is_package(folder, entries);
    IndexedFolder now{changed_at(*status)};
    bool may_lead_out = false;
    for (const FolderEntry& entry : entries) {
      may_lead_out |= entry.name == ".git" || (entry.is_link && entry.name.starts_with('.'));
      const auto fits = [&](const std::string& pattern) {
        return matches_wildcard(pattern, join_path(folder, entry.name));
      };
      const SecretName name = entry.is_folder ? SecretName::none : secret_name_of(entry.name);
      // A key stays hidden when the manifest beside it is removed.
      if (name == SecretName::assignments || std::ranges::any_of(patterns_, fits) ||
          (name == SecretName::key &&
           (takes_keys || contains(known.files, entry.name) ||
            looks_like_own_key(join_path(folder, entry.name), policy_.workspace)) &&
           is_private_key(join_path(folder, entry.name)))) {
        now.files.push_back(entry.name);
      } else if (entry.is_folder && entry.name != ".git" && !is_dependency_folder(entry.name)) {
        now.subfolders.push_back(entry.name);
      }
    }
    std::ranges::sort(now.subfolders);
    std::ranges::sort(now.files);
    bool is_watched = takes_keys || is_environment || !now.files.empty() || !goes_into_all;
    for (const std::string& name : now.subfolders) {
      const std::string inner = join_path(folder, name);
      if ((goes_into_all || !std::ranges::binary_search(known.subfolders, name)) &&
          inner != policy_.state_dir)
        is_watched |= look_at(inner, true);
    }
    if (may_lead_out && folder != policy_.workspace) {
      HostFiles files{policy_};
      files.survey(folder);
      now.leads_out = files.leads_out_of(folder);
    }
    if (!is_watched && !now.leads_out && !is_being_filled(*status, entries)) return false;
    has_news_ |=
        now.subfolders != known.subfolders || now.files != known.files || now.changed != known.changed;
    folders_[folder] = std::move(now);
    return true;
  }

  /// If it is lost, the next call walks again.
  void save(const std::string& path) {
    Encoder encode;
    encode(walked_at_, next_walk_, folders_);
    const std::string draft = concat(path, ".", new_uuid());
    const auto file =
        make_folders(notebook_.folder()).and_then([&] { return open_file(draft, O_WRONLY | O_CREAT); });
    if (!file || !write_all(file->get(), encode.take()) || rename(draft.c_str(), path.c_str()) != 0)
      unlink(draft.c_str());
  }

  const Policy& policy_;
  Notebook notebook_;
  Strings patterns_;
  const std::int64_t now_ = nanos_since_epoch();
  std::int64_t walked_at_ = 0;
  std::int64_t next_walk_ = 0;
  std::map<std::string, IndexedFolder> earlier_;
  std::map<std::string, IndexedFolder> folders_;
  std::size_t new_folders_ = 0;
  bool has_news_ = false;
};

}  // namespace

ProjectIndex ProjectIndex::of(const Policy& policy) { return Indexer{policy}.run(); }

Result<> remember_secret_file(const Policy& policy, const std::string& path) {
  const Notebook notebook{policy.state_dir, policy.workspace};
  return notebook.read(kMovedList).contains(path) ? Result<>{} : notebook.add(kMovedList, {path});
}

}  // namespace blastwall
