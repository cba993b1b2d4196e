#include "hints/wall_notes.hpp"

#include <filesystem>
#include <set>

#include "base/files.hpp"
#include "base/path.hpp"
#include "gate/location.hpp"
#include "hints/commands.hpp"
#include "hints/dropped_variables.hpp"
#include "inspect/program.hpp"
#include "inspect/word_list.hpp"
#include "policy/caches.hpp"
#include "policy/host_pattern.hpp"
#include "policy/logins/git_settings.hpp"
#include "policy/logins/helpers.hpp"
#include "policy/logins/installations.hpp"
#include "policy/project_secrets.hpp"
#include "policy/protected_paths.hpp"
#include "policy/remotes.hpp"
#include "wall/plan/file_view.hpp"

namespace blastwall::hints {
namespace {

constexpr std::size_t kMostWallNotes = 6;
constexpr std::size_t kMostPathsLookedAt = 200;
/// Their logins are files or sockets that no sandbox gets.
constexpr std::string_view kProgramsWithLogins = "aws az gcloud gsutil kubectl doctl docker gpg";

bool asks_git_to_sign(const Runs& git) {
  const auto has_word = [&](std::string_view patterns) {
    return std::ranges::any_of(git.args, [&](const Word& word) { return is_listed(word.text, patterns); });
  };
  std::string_view previous;
  const auto is_capital_s = [&](const Word& word) {
    if (is_listed(std::exchange(previous, word.text), "-m -am --message")) return false;
    const std::size_t at = word.text.find_first_not_of("aeinqsv", 1);  // These flags take no value.
    return word.text.starts_with('-') && at != kNowhere && word.text[at] == 'S';
  };
  if (has_word("commit.gpgsign=true commit.gpgSign=true tag.gpgsign=true tag.gpgSign=true")) return true;
  if (has_word("tag") && has_word("-s -sa -as -sm -asm -sam -u --sign --local-user*")) return true;
  return has_word("commit commit-tree merge pull rebase revert cherry-pick am") &&
         (has_word("--gpg-sign*") || std::ranges::any_of(git.args, is_capital_s));
}

class WallExplainer {
 public:
  explicit WallExplainer(const FailedCall& failed)
      : policy_{failed.policy},
        run_id_{failed.run_id},
        is_native_{failed.wall.runtime == RuntimeName::native},
        shares_tmp_{is_native_ && failed.wall.isolation == Isolation::landlock},
        cwd_{text_at(failed.call.args, "cwd").empty() ? policy_.workspace : text_at(failed.call.args, "cwd")},
        inspection_{failed.gate.inspect(failed.call).value_or(Inspection{})} {}

  Strings explain(const Strings& refused_writes) {
    Strings scripts;
    const Runs* running = nullptr;
    for (const Effect& effect : inspection_.effects) {
      if (const auto* runs = std::get_if<Runs>(&effect)) {
        running = runs;
        explain_login(*runs);
        if (const std::string program = path_of_program(*runs); !program.empty()) {
          explain_path(program);
          scripts.push_back(program);
        }
        if (const auto file = file_of_tasks(runs->program); !file.empty())
          scripts.push_back(join_path(cwd_, file));
      } else if (const auto* touches = std::get_if<Touches>(&effect)) {
        if (touches->access == Access::write) note_write(touches->path.text);
        explain_path(known_part(touches->path));
        if (running != nullptr && touches->access == Access::read && is_interpreter(running->program))
          scripts.push_back(touches->path.text);
        running = nullptr;
      }
    }
    for (const std::string& root : refused_writes) explain_read_only(root);
    for (std::string& note : notes_on_variables(policy_, run_id_, inspection_, scripts)) add(std::move(note));
    return std::move(notes_);
  }

 private:
  void add(std::string note) {
    if (notes_.size() < kMostWallNotes && !contains(notes_, note)) notes_.push_back(std::move(note));
  }

  void note_write(const std::string& path) {
    written_.insert(path);
    if (shares_tmp_ && is_within(path, "/tmp") && !is_within(path, parent_path(policy_.scratch)) &&
        !is_within_any(path, policy_.write_roots))
      add("/tmp is the host's here, and closed. Use $TMPDIR, which is the sandbox's own.");
  }

  std::string allowing(std::string_view flag, std::string_view value = {}) const {
    return concat("A person can allow it with ", how_to_allow(run_id_, flag, value), ".");
  }

  /// What a wildcard would match is not named by the call, so only the folder before it counts.
  static std::string known_part(const Word& path) {
    const std::size_t vague =
        std::min(path.text.find(kUnknownPart), path.glob.empty() ? kNowhere : path.text.find_first_of("*?["));
    return vague == kNowhere ? path.text
                             : path.text.substr(0, path.text.rfind('/', vague) + 1).substr(0, vague);
  }

  /// Empty unless it is plainly named by a path.
  std::string path_of_program(const Runs& runs) const {
    if (runs.place.source >= inspection_.sources.size()) return {};
    const std::string& source = inspection_.sources[runs.place.source].text;
    const std::string command =
        source.substr(std::min<std::size_t>(runs.place.offset, source.size()), runs.place.length);
    for (const std::string_view word : split(command, ' ')) {
      if (word.ends_with("/" + runs.program) && word.find_first_of("$`\"'=") == kNowhere)
        return join_path(cwd_, expand_home(word, policy_.home));
    }
    return {};
  }

  const wall::FileView& view() {
    if (!view_) {
      const Account account = current_account();
      view_ = wall::plan_file_view({policy_, unused_}, {&account});
    }
    return *view_;
  }

  /// Whether the sandbox has something at the path, or on the way to another.
  bool is_shown(const std::string& path) {
    const wall::Mount* mount = view().mount_at(path);
    if (mount != nullptr && mount->kind >= wall::Mount::Kind::host) return true;
    const std::string own = mount != nullptr ? mount->source + path.substr(mount->target.size()) : path;
    const auto is_beneath = [&](const wall::Mount& other) { return is_within(other.target, path); };
    return std::ranges::count(view().nodes, own, &wall::Node::path) > 0 ||
           ((mount == nullptr || mount->kind != wall::Mount::Kind::mask) &&
            std::ranges::any_of(view().mounts, is_beneath));
  }

  /// Follows the links that the sandbox can read, and no other. Empty if the path is shown.
  std::string hidden_path_for(std::string path) {
    constexpr int kMostLinks = 40;
    for (int count = 0; count < kMostLinks; ++count) {
      const std::vector<Link> links = links_in_path(path);
      if (links.empty() || !is_shown(links[0].path) || !is_within(path, links[0].path)) break;
      std::error_code error;
      const std::string target = std::filesystem::read_symlink(links[0].path, error);
      path =
          normalize_path(join_path(parent_path(links[0].path), target) + path.substr(links[0].path.size()));
    }
    return is_shown(path) ? "" : path;
  }

  std::optional<Protection> protection_of(const std::string& path) const {
    for (const ProtectedPath& entry : protected_paths(policy_)) {
      if (!protected_part(entry, path).empty()) return entry.protection;
    }
    return std::nullopt;
  }

  bool is_settings_with_login(const std::string& path) const {
    return (path.starts_with(policy_.home + "/.") || is_within(path, "/etc")) &&
           may_hold_login(policy_, path);
  }

  void explain_path(const std::string& named) {
    if (!named.starts_with('/') || written_.contains(named) || ++paths_looked_at_ > kMostPathsLookedAt)
      return;
    const std::string plain = normalize_path(named);
    // Another runtime's image has system folders of its own.
    if (is_within(plain, "/proc") || is_within(plain, "/sys") || is_stream(plain) ||
        (!is_native_ && (is_within(plain, "/etc") || is_within(plain, "/dev"))))
      return;
    const std::string real = resolve_path(plain);
    if (real == plain && is_within_any(plain, policy_.write_roots) && !protection_of(plain)) return;
    // The sandbox has the project's version of a cache, and what that leaves out must stay out.
    const auto holds_it = [&](const Cache& cache) { return is_within(real, cache.folder); };
    if (is_native_ && std::ranges::any_of(caches_of(policy_), holds_it)) return;
    const std::string path = hidden_path_for(plain);
    const std::optional<Protection> protection = protection_of(real);
    if (path.empty() || protection == Protection::state || is_hidden(hidden_patterns(policy_), real) ||
        is_within(real, parent_path(policy_.scratch)))
      return;
    // Whether there is a credential is no more the agent's to know than what it holds.
    if (is_within(real, policy_.home + "/.ssh")) {
      if (!real.ends_with(".pub")) return explain_ssh();
      return add(concat("The sandbox hides ~/.ssh, with its public keys. ", allowing("--read", real)));
    }
    if (protection == Protection::credential)
      return add(
          concat(for_message(path),
                 " is a place for credentials, which the sandbox hides. Ask the user to do this step."));
    const auto status = link_status(real);
    if (!status) return;
    const std::string hidden = concat(for_message(path), " is on the host, but the sandbox hides it");
    if (S_ISCHR(status->st_mode)) return add(concat(hidden, ". ", allowing("--device", path)));
    if (S_ISSOCK(status->st_mode) || S_ISBLK(status->st_mode) || real.ends_with("_history") ||
        is_secret_file(real) || is_settings_with_login(real))
      return add(concat(hidden, ", and should go on hiding it. Ask the user to do this step."));
    add(concat(hidden, ". ", allowing("--read", path)));
  }

  bool installs_something() const {
    return std::ranges::any_of(inspection_.effects, [](const Effect& effect) {
      const auto* runs = std::get_if<Runs>(&effect);
      return runs != nullptr && std::ranges::any_of(runs->args, [](const Word& word) {
               return is_one_of(word.text, {"install", "uninstall", "update", "upgrade", "--global"});
             });
    });
  }

  void explain_read_only(const std::string& root) {
    const std::string fact = concat(wall::kRefusedWrite, for_message(root), ". ");
    // Many programs try to write in their toolchain, and do without. The host runs what is there.
    if (is_within_any(root, policy_.system_roots) && !contains(policy_.read_roots, root)) {
      if (installs_something())
        add(fact + "Install into the workspace instead, or ask the user to do this step.");
    } else if (is_within_any(root, policy_.read_roots) && protection_of(root) != Protection::credential) {
      add(fact + allowing("--write", root));
    }
  }

  void explain_ssh() {
    if (policy_.switches.ssh_agent) return;
    add("SSH has no login here, because the sandbox hides the user's keys and agent. " +
        allowing("--ssh-agent"));
  }

  /// Those that the command may have talked to.
  std::vector<Remote> remotes_used_by(const Runs& git) const {
    const auto has_word = [&](std::string_view text) {
      return std::ranges::count(git.args, text, &Word::text) > 0;
    };
    if (std::ranges::none_of(std::array{"clone", "fetch", "pull", "push", "ls-remote"}, has_word)) return {};
    for (const Word& word : git.args) {
      if (const auto remote = remote_at(word.text)) return {*remote};
    }
    std::vector<Remote> remotes =
        has_word("clone") ? std::vector<Remote>{} : remotes_of(policy_.workspace, policy_.home);
    if (std::ranges::any_of(remotes, has_word, &Remote::name))
      std::erase_if(remotes, [&](const Remote& remote) { return !has_word(remote.name); });
    return remotes;
  }

  void explain_remote(const Remote& remote) {
    if (remote.is_ssh) return explain_ssh();
    const auto covers_it = [&](const std::string& host) { return HostPattern{host}.covers(remote.endpoint); };
    const std::string url =
        "https://" + (remote.endpoint.port == 443 ? remote.endpoint.host.text() : remote.endpoint.text());
    if (!std::ranges::any_of(policy_.login_hosts, covers_it) ||
        !ask_credential_helper(policy_, url).value_or(GitLogin{}).is_withheld)
      return;
    add(concat("git's credential helper answers for any host, so its login doesn't go to ", url,
               ". A person can name that host with `git config --global ",
               shell_word(concat("credential.", url, ".useHttpPath")), " false`."));
  }

  void explain_login(const Runs& runs) {
    if (runs.is_local) return;
    if (is_one_of(runs.program, {"ssh", "scp", "sftp", "ssh-add"})) explain_ssh();
    for (const Remote& remote : runs.program == "git" ? remotes_used_by(runs) : std::vector<Remote>{})
      explain_remote(remote);
    // Where git has our signing program, that says so itself.
    if (runs.program == "git" && asks_git_to_sign(runs) && !has_signer(policy_, signing_settings(policy_)))
      add("git can't sign here, because the sandbox hides the user's keys. " + allowing("--sign"));
    if (contains(split(kProgramsWithLogins, ' '), runs.program)) {
      add(concat("the sandbox hides whatever login or socket ", runs.program,
                 " has on the host. If that is why it failed, ask the user to do this step."));
    }
  }

  const Policy& policy_;
  std::string run_id_;
  bool is_native_;
  bool shares_tmp_;
  std::string cwd_;
  Inspection inspection_;
  Counters unused_;
  std::optional<wall::FileView> view_;
  std::set<std::string> written_;  ///< The call made these itself, in a folder of the sandbox's own.
  std::size_t paths_looked_at_ = 0;
  Strings notes_;
};

}  // namespace

Strings notes_on_the_wall(const FailedCall& failed, const Strings& refused_writes) {
  return WallExplainer{failed}.explain(refused_writes);
}

}  // namespace blastwall::hints
