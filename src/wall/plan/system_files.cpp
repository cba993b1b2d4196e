#include "wall/plan/system_files.hpp"

#include <sys/utsname.h>

#include <map>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/git_config.hpp"
#include "policy/redirections.hpp"
#include "policy/repository.hpp"

namespace blastwall::wall {
namespace {

// Each table is a list with spaces between its entries. None of these holds a secret or names a user.
constexpr std::string_view kFromEtc =
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-* localtime timezone os-release *-release "
    "debian_version services protocols mime.types magic inputrc terminfo locale.alias fonts shells "
    "manpath.config groff xml crypto-policies ca-certificates python3* java* perl php R ruby mono texmf "
    "ImageMagick* chromium.d vim papersize matplotlibrc";

constexpr std::string_view kFromElsewhere =
    "/etc/ssl/certs /etc/ssl/openssl.cnf /etc/ssl/cert.pem /etc/pki/ca-trust /etc/pki/tls/certs "
    "/etc/pki/tls/cert.pem /etc/maven/m2.conf /etc/maven/logging /etc/dpkg/origins "
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty "
    "/sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage";

/// The user's git settings that shape commits. Credential helpers, signing and URLs stay outside.
constexpr std::string_view kGitSettings =
    "user.name user.email author.* committer.* init.defaultbranch core.autocrlf core.eol core.safecrlf "
    "core.quotepath core.whitespace pull.* push.default merge.ff merge.conflictstyle rebase.* diff.algorithm "
    "diff.renames color.* safe.directory filter.lfs.*";

Node file(std::string path, std::string content) {
  return {Node::Kind::file, std::move(path), std::move(content), 0644};
}

void add_link(const std::string& path, const Policy& policy, SystemFiles& files) {
  const std::string target = resolve_path(path);
  files.made.push_back({Node::Kind::link, path, target});
  if (!is_within_any(target, policy.system_roots) && !is_folder(target)) files.link_targets.push_back(target);
}

void add_from_host(const Policy& policy, SystemFiles& files) {
  // Sorted by their first letters, because /etc has hundreds of names to try.
  std::map<char, std::vector<std::string_view>> wanted;
  for (const std::string_view pattern : split(kFromEtc, ' ')) wanted[pattern[0]].push_back(pattern);
  for (const FolderEntry& entry : list_folder("/etc")) {
    if (!matches_any(wanted[entry.name[0]], entry.name) && !matches_any(wanted['*'], entry.name)) continue;
    const std::string path = join_path("/etc", entry.name);
    if (entry.is_link) add_link(path, policy, files);
    if (!entry.is_link) files.from_host.push_back({path, entry.is_folder});
  }
  for (const std::string_view name : split(kFromElsewhere, ' ')) {
    const std::string path{name};
    const auto status = link_status(path);
    if (status && S_ISLNK(status->st_mode)) {
      add_link(path, policy, files);
    } else if (status) {
      files.from_host.push_back({path, S_ISDIR(status->st_mode), S_ISCHR(status->st_mode)});
    }
  }
}

void add_git_settings(const Policy& policy, SystemFiles& files) {
  const std::string git_dir = policy.git_dirs.empty() ? policy.workspace + "/.git" : policy.git_dirs[0];
  const std::vector<std::string_view> wanted = split(kGitSettings, ' ');
  std::string ignore_file = users_git_folder(policy.home) + "/ignore";
  // Tidying in the background would be killed with the call, and leave its locks behind.
  std::string config = "[gc]\nautoDetach = false\n[maintenance]\nautoDetach = false\n";
  for (const GitSetting& setting : load_users_git_config(policy.home, git_dir)) {
    const std::string key = setting.key();
    if (key == "core.excludesfile") ignore_file = expand_home(setting.value, policy.home);
    if (matches_any(wanted, key) || (setting.section == "alias" && !starts_program(setting))) {
      config += format_git_setting(setting);
    }
  }
  // A sandbox that can write where the file is named could make it a link to a secret.
  const bool may_copy = !is_within_any(policy.home, policy.write_roots) && ignore_file.starts_with('/') &&
                        !is_within_any(normalize_path(ignore_file), policy.write_roots);
  if (auto patterns = may_copy ? read_file(ignore_file, std::size_t{1} << 20) : fail("")) {
    files.made.push_back(file(kGitIgnoreFile, std::move(*patterns)));
    config += format_git_setting({.section = "core", .name = "excludesfile", .value = kGitIgnoreFile});
  }
  files.made.push_back(file(kGitConfigFile, config));
}

/// Git prunes the data of a linked work tree whose `.git` file it can't see.
void add_other_work_trees(const Policy& policy, SystemFiles& files) {
  if (policy.git_dirs.empty()) return;
  const std::string folder = policy.git_dirs.back() + "/worktrees";
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string git_dir = join_path(folder, entry.name);
    const std::string git_file = read_git_pointer(git_dir + "/gitdir");
    if (file_name(git_file) == ".git" && read_git_pointer(git_file, "gitdir: ") == git_dir)
      files.made.push_back(file(git_file, concat("gitdir: ", git_dir, "\n")));
  }
}

void add_identity(const Policy& policy, const Account& account, SystemFiles& files) {
  utsname system{};
  uname(&system);
  const std::string gid = std::to_string(getegid());
  // Archivers and packagers look up root by its number or name.
  files.made.push_back(
      file("/etc/passwd",
           concat(account.user, ":x:", std::to_string(geteuid()), ":", gid, ":", account.full_name, ":",
                  policy.home, ":/bin/bash\n", geteuid() == 0 ? "" : "root:x:0:0:root:/root:/bin/bash\n")));
  files.made.push_back(
      file("/etc/group", concat(account.group, ":x:", gid, ":\n", getegid() == 0 ? "" : "root:x:0:\n")));
  files.made.push_back(file("/etc/hostname", concat(system.nodename, "\n")));
  files.made.push_back(file("/etc/hosts", concat("127.0.0.1 localhost\n127.0.1.1 ", system.nodename,
                                                 "\n::1 localhost ip6-localhost\n")));
  files.made.push_back(file("/etc/host.conf", "multi on\n"));
  files.made.push_back(file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"));
  // With these a resolver asks for each name once, as it is.
  files.made.push_back(
      file("/etc/resolv.conf", concat("nameserver ", kNameServer.text(), "\nsearch .\noptions ndots:15\n")));
}

}  // namespace

SystemFiles system_files(const Policy& policy, const Account& account) {
  SystemFiles files{.made = {
                        {Node::Kind::link, "/dev/fd", "/proc/self/fd"},
                        {Node::Kind::link, "/dev/stdin", "/proc/self/fd/0"},
                        {Node::Kind::link, "/dev/stdout", "/proc/self/fd/1"},
                        {Node::Kind::link, "/dev/stderr", "/proc/self/fd/2"},
                        {Node::Kind::link, "/dev/ptmx", "pts/ptmx"},
                        {Node::Kind::link, "/etc/mtab", "/proc/self/mounts"},
                        {Node::Kind::folder, policy.home + "/.cache"},
                    }};
  add_from_host(policy, files);
  add_identity(policy, account, files);
  if (!policy.is_strict()) add_git_settings(policy, files);
  add_other_work_trees(policy, files);
  return files;
}

}  // namespace blastwall::wall
