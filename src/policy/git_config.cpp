#include "policy/git_config.hpp"

#include <fnmatch.h>

#include <cctype>
#include <climits>

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "policy/host_git.hpp"
#include "policy/repository.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr int kMostIncludedFiles = 32;

class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : text_{text}, at_{text.size() - without_bom(text).size()} {}

  std::vector<GitSetting> parse() {
    std::vector<GitSetting> settings;
    while (at_ < text_.size()) {
      const char c = next();
      if (c == '#' || c == ';') {
        skip_line();
      } else if (c == '[') {
        if (!read_header()) return settings;
      } else if (std::isalpha(static_cast<unsigned char>(c))) {
        if (!read_setting(c)) return settings;
        settings.push_back(current_);
      } else if (!is_space(c)) {
        return settings;
      }
    }
    is_whole_ = true;
    return settings;
  }

  bool is_whole() const { return is_whole_; }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
  static bool is_name_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '-'; }

  /// CRLF and the end of the text both read as a line feed.
  char next() {
    if (text_.substr(at_).starts_with("\r\n")) ++at_;
    return at_ < text_.size() ? text_[at_++] : '\n';
  }

  void skip_line() {
    while (next() != '\n') {
    }
  }

  bool read_header() {
    std::string name;
    char c = next();
    for (; is_name_part(c) || c == '.'; c = next()) name += c;
    name = lowercase(name);
    if (c != ']') {
      name += '.';
      while (c != '\n' && is_space(c)) c = next();
      if (c != '"') return false;
      for (c = next(); c != '"'; c = next()) {
        if (c == '\\') c = next();
        if (c == '\n') return false;
        name += c;
      }
      if (next() != ']') return false;
    }
    const auto dot = name.find('.');
    current_.section = name.substr(0, dot);
    current_.subsection = dot == std::string::npos ? "" : name.substr(dot + 1);
    return true;
  }

  bool read_setting(char c) {
    std::string name;
    for (; is_name_part(c); c = next()) name += c;
    while (c == ' ' || c == '\t') c = next();
    current_.name = lowercase(name);
    current_.value = c == '\n' ? "true" : "";
    return c == '\n' || (c == '=' && read_value(current_.value));
  }

  bool read_value(std::string& value) {
    bool is_quoted = false;
    std::string spaces;
    for (char c = next(); c != '\n'; c = next()) {
      if (!is_quoted && (c == '#' || c == ';')) {
        skip_line();
        break;
      }
      if (!is_quoted && is_space(c)) {
        if (!value.empty()) spaces += c;
        continue;
      }
      value += std::exchange(spaces, "");
      if (c == '"') {
        is_quoted = !is_quoted;
      } else if (c != '\\') {
        value += c;
      } else if (c = next(); c != '\n') {
        const auto escape = std::string_view{"tbn\\\""}.find(c);
        if (escape == std::string_view::npos) return false;
        value += "\t\b\n\\\""[escape];
      }
    }
    return !is_quoted;
  }

  std::string_view text_;
  std::size_t at_;
  GitSetting current_;
  bool is_whole_ = false;
};

/// As in git, only `**` between slashes, or at an end beside one, matches a slash.
bool matches_git_pattern(const std::string& pattern, const std::string& text) {
  const bool is_deep = pattern.starts_with("**/") || pattern.find("/**") != kNowhere;
  const std::string without_folders = replace_all(pattern, "**/", "");
  return fnmatch(pattern.c_str(), text.c_str(), is_deep ? 0 : FNM_PATHNAME) == 0 ||
         (is_deep && fnmatch(without_folders.c_str(), text.c_str(), FNM_PATHNAME) == 0);
}

/// The conditions on a repository's branch and on its remotes.
bool repository_meets(const std::string& condition, const std::string& git_dir) {
  constexpr std::string_view kOnBranch = "onbranch:";
  constexpr std::string_view kHasRemote = "hasconfig:remote.*.url:";
  constexpr std::string_view kBranchHead = "ref: refs/heads/";
  if (git_dir.empty()) return false;
  if (condition.starts_with(kOnBranch)) {
    const std::string head = read_file(git_dir + "/HEAD", PATH_MAX).value_or("");
    return head.starts_with(kBranchHead) &&
           matches_git_pattern(condition.substr(kOnBranch.size()) + (condition.ends_with('/') ? "**" : ""),
                               std::string{trim(std::string_view{head}.substr(kBranchHead.size()))});
  }
  if (!condition.starts_with(kHasRemote)) return false;
  const std::string shared = read_git_pointer(git_dir + "/commondir");
  const std::string text =
      read_file((shared.empty() ? git_dir : shared) + "/config", kMaxGitConfigBytes).value_or("");
  return std::ranges::any_of(parse_git_config(text), [&](const GitSetting& own) {
    return own.section == "remote" && own.name == "url" &&
           matches_git_pattern(condition.substr(kHasRemote.size()), own.value);
  });
}

/// A sandbox can choose the branch and add a remote, so those choose no file that must be `out_of_reach`.
bool is_included(const GitSetting& setting, const std::string& home, const std::string& git_dir,
                 bool out_of_reach) {
  if (setting.name != "path") return false;
  if (setting.section == "include") return true;
  const std::string& condition = setting.subsection;
  const bool ignores_case = condition.starts_with("gitdir/i:");
  if (setting.section != "includeif") return false;
  if (!ignores_case && !condition.starts_with("gitdir:"))
    return !out_of_reach && repository_meets(condition, git_dir);
  const std::string pattern = expand_home(condition.substr(condition.find(':') + 1), home);
  return fnmatch(
             concat(pattern.starts_with('/') ? "" : "*/", pattern, pattern.ends_with('/') ? "*" : "").c_str(),
             git_dir.c_str(), ignores_case ? FNM_CASEFOLD : 0) == 0;
}

void load(const std::string& path, const std::string& home, const std::string& git_dir, int& files_left,
          const Strings& write_roots, std::vector<GitSetting>& settings) {
  if (--files_left < 0) return;
  const Result<std::string> text = read_file(path, kMaxGitConfigBytes);
  if (!text || (!write_roots.empty() && is_open_to_sandbox(path, write_roots))) return;
  for (const GitSetting& setting : parse_git_config(*text)) {
    settings.push_back(setting);
    if (is_included(setting, home, git_dir, !write_roots.empty())) {
      load(join_path(parent_path(path), expand_home(setting.value, home)), home, git_dir, files_left,
           write_roots, settings);
    }
  }
}

std::string in_git_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

bool is_boolean(std::string_view value) {
  return is_one_of(lowercase(value), {"", "true", "false", "yes", "no", "on", "off", "0", "1"});
}

/// An alias is harmless if it names a built-in command that none of its options can make start a program.
bool is_plain_alias(std::string_view value) {
  const auto words = split(value, ' ');
  if (is_one_of(value, {"push", "pull", "fetch", "rebase", "remote", "clone", "worktree"})) return true;
  return !words.empty() && value.find_first_of("\t\n\r") == std::string_view::npos &&
         (value.find('/') == std::string_view::npos || words[0] == "log" || words[0] == "diff") &&
         value.find("output") == std::string_view::npos &&
         is_one_of(words[0], {"add", "blame", "branch", "checkout", "cherry-pick", "commit", "diff", "log",
                              "merge", "reset", "restore", "show", "stash", "status", "switch", "tag"});
}

}  // namespace

std::string GitSetting::key() const {
  return concat(section, ".", subsection, subsection.empty() ? "" : ".", name);
}

bool is_whole_git_config(std::string_view text) {
  ConfigParser parser{text};
  parser.parse();
  return parser.is_whole() && !contains(text, '\0');
}

std::vector<GitSetting> parse_git_config(std::string_view text) { return ConfigParser{text}.parse(); }

std::vector<GitSetting> load_git_config(const std::string& path, const std::string& home,
                                        const std::string& git_dir) {
  std::vector<GitSetting> settings;
  int files_left = kMostIncludedFiles;
  load(path, home, git_dir, files_left, {}, settings);
  return settings;
}

std::string users_git_folder(const std::string& home) {
  const std::string named = variable("XDG_CONFIG_HOME");
  return (named.starts_with('/') ? named : home + "/.config") + "/git";
}

std::vector<GitSetting> load_users_git_config(const std::string& home, const std::string& git_dir,
                                              const Strings& write_roots) {
  Strings sources{"/etc/gitconfig", users_git_folder(home) + "/config", home + "/.gitconfig"};
  if (const std::string named = variable("GIT_CONFIG_SYSTEM"); !named.empty()) sources[0] = named;
  if (is_git_true(variable("GIT_CONFIG_NOSYSTEM"))) sources[0].clear();
  if (const std::string named = variable("GIT_CONFIG_GLOBAL"); !named.empty()) sources = {sources[0], named};
  std::vector<GitSetting> settings;
  for (const std::string& source : sources) {
    int files_left = kMostIncludedFiles;
    load(source, home, git_dir, files_left, write_roots, settings);
  }
  return settings;
}

bool is_git_true(std::string_view value) { return is_one_of(lowercase(value), {"true", "yes", "on", "1"}); }

std::string format_git_setting(const GitSetting& setting) {
  return concat("[", setting.section,
                setting.subsection.empty() ? "" : " " + in_git_quotes(setting.subsection), "]\n\t",
                setting.name, " = ", in_git_quotes(setting.value), "\n");
}

bool starts_program(const GitSetting& setting) {
  // Matched against section.name, whatever the subsection.
  constexpr std::string_view kPatterns =
      "*cmd *command *program *helper *editor *pager *tool *browser *hook hook.* include.* includeif.* "
      "core.hookspath core.askpass core.gitproxy core.fsmonitor init.templatedir pager.* "
      "filter.clean filter.smudge filter.process diff.external diff.textconv merge.driver difftool.path "
      "mergetool.path browser.path man.* interactive.difffilter remote.uploadpack remote.receivepack "
      "remote.vcs protocol.allow sendemail.smtpserver* imap.tunnel instaweb.* lfs.path lfs.clean lfs.smudge "
      "lfs.args lfs.standalonetransferagent gitflow.hooks "
      // These would send or write the user's files and logins elsewhere.
      "http.savecookies http.proxy remote.proxy http.sslverify http.sslca* http.curloptresolve "
      "format.outputdirectory "
      // This chooses which of the user's keys signs.
      "user.signingkey";
  if (setting.section == "alias") return !is_plain_alias(setting.value);
  const std::string key = concat(setting.section, ".", setting.name);
  // A strategy is a program, which git finds by a path if its name has a slash.
  if (is_one_of(key, {"pull.twohead", "pull.octopus", "branch.mergeoptions", "options.strategy"}))
    return setting.value.find_first_of("/\\") != std::string::npos;
  if (key == "commit.template")
    return setting.value.starts_with('/') || setting.value.starts_with('~') ||
           setting.value.find("..") != std::string::npos;
  if (key == "submodule.update") return setting.value.starts_with('!');
  if ((key == "core.fsmonitor" || setting.section == "pager") && is_boolean(setting.value)) return false;
  if (setting.value.starts_with("ext::") || setting.subsection.starts_with("ext::")) return true;
  return matches_any(split(kPatterns, ' '), key);
}

}  // namespace blastwall
