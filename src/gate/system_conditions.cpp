#include <sys/stat.h>

#include <charconv>

#include "base/files.hpp"
#include "base/path.hpp"
#include "gate/conditions.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::size_t kMostLookUps = 1024;

std::string_view first_operand(const Command& command, std::string_view options_with_values = {}) {
  const auto operands = command.operands(options_with_values);
  return operands.empty() ? std::string_view{} : operands.front();
}

std::string_view systemctl_verb(const Command& command) {
  if (!command.is("systemctl")) return {};
  return first_operand(command, "-t --type -p --property -H --host -M --machine --root --state -n -o -s");
}

struct IdBits {
  bool user = false;
  bool group = false;
  bool suits_folder = false;  ///< The usual way to share a folder: g+s or 2775.
};

IdBits id_bits_in(std::string_view mode) {
  IdBits bits;
  const std::string_view digits = mode.substr(mode.starts_with('+') || mode.starts_with('=') ? 1 : 0);
  unsigned number = 0;
  const char* const end = std::to_address(digits.end());
  if (std::from_chars(std::to_address(digits.begin()), end, number, 8).ptr == end) {
    return {(number & S_ISUID) != 0, (number & S_ISGID) != 0, (number & S_IWGRP) != 0};
  }
  if (mode.find_first_not_of("ugoarwxXst+-=,") != kNone) return bits;
  bits.suits_folder = true;
  for (const std::string_view clause : split(mode, ',')) {
    const std::string_view who = clause.substr(0, clause.find_first_of("+-="));
    bool adds = false;
    for (const char c : clause.substr(who.size())) {
      if (c == '+' || c == '=' || c == '-') adds = c != '-';
      if (c != 's' || !adds) continue;
      bits.user |= who.empty() || who.find_first_of("ua") != kNone;
      bits.group |= who.find('g') != kNone;
    }
  }
  return bits;
}

std::string_view mode_of_install(const Command& command) {
  std::string_view previous;
  for (const Word& word : command.runs().args) {
    const std::string_view text = word.text;
    if (previous == "--mode" || (is_listed(previous, "-*m") && !previous.starts_with("--"))) return text;
    if (text.starts_with("--mode=")) return text.substr(7);
    if (is_listed(text, "-m* -Dm*") && !text.ends_with('m')) return text.substr(text.find('m') + 1);
    previous = text;
  }
  return {};
}

}  // namespace

bool erases_disk(const Command& command, const Scene& /*scene*/) {
  if (command.is("lvremove vgremove pvremove")) return true;
  if (command.is("zfs zpool")) return first_operand(command) == "destroy";
  if (!command.has_argument("/dev/*")) return false;  // An image file is ordinary work.
  if (command.is("mkfs mkfs.* mke2fs mkdosfs mkntfs mkswap blkdiscard pvcreate")) return true;
  if (command.is("wipefs")) return command.has_flag("ao") || command.has_argument("--all --offset*");
  if (command.is("badblocks")) return command.has_flag("w");
  if (command.is("cryptsetup")) return command.has_argument("luksFormat luksErase erase");
  if (command.is("nvme hdparm mdadm")) {
    return command.has_argument("format sanitize --security-erase* --zero-superblock --create");
  }
  if (command.is("parted")) return command.has_argument("mklabel* mktable* mkpart* rm resizepart*");
  return command.is("fdisk sfdisk cfdisk gdisk sgdisk") &&
         !command.has_argument("-l --list -p --print --dump -J --json") &&
         !(command.is("sfdisk") && command.has_argument("-d"));
}

bool drops_database(const Command& command, const Scene& /*scene*/) {
  if (command.is("mysqladmin mariadb-admin")) return command.has_argument("drop");
  if (command.is("redis-cli valkey-cli")) return command.has_argument("flushall FLUSHALL");
  return command.is("dropdb");
}

bool stops_machine(const Command& command, const Scene& /*scene*/) {
  if (command.is("shutdown")) return !command.has_argument("-c --show");
  if (command.is("init telinit")) return command.has_argument("0 6");
  if (command.is("kill")) return command.runs().args.size() > 1 && command.runs().args.back().text == "-1";
  return command.is("reboot halt poweroff killall5") ||
         is_listed(systemctl_verb(command), "reboot halt poweroff kexec");
}

bool changes_accounts(const Command& command, const Scene& /*scene*/) {
  if (command.is("passwd")) return !command.has_argument("-S --status");
  if (command.is("chage chsh")) return !command.has_argument("-l --list --list-shells");
  if (command.is("useradd")) return command.runs().args.size() != 1 || !command.has_argument("-D --defaults");
  return command.is(
      "usermod userdel adduser deluser groupadd groupmod groupdel groupmems addgroup delgroup gpasswd "
      "chpasswd "
      "chgpasswd newusers vipw vigr");
}

bool edits_sudoers(const Command& command, const Scene& /*scene*/) {
  return command.is("visudo") && !command.has_flag("c") && !command.has_argument("--check");
}

bool sets_id_bit(const Command& command, const Scene& scene) {
  if (command.is("install")) {
    const IdBits bits = id_bits_in(mode_of_install(command));
    return bits.user || (bits.group && !command.has_flag("d"));
  }
  if (!command.is("chmod")) return false;
  const auto operands = command.operands();
  if (operands.empty()) return false;
  const IdBits bits = id_bits_in(operands.front());
  if (bits.user || !bits.group) return bits.user;
  // On a folder, setgid only hands the group down.
  const auto looked_at = static_cast<std::ptrdiff_t>(std::min(operands.size(), kMostLookUps));
  return std::any_of(operands.begin() + 1, operands.begin() + looked_at, [&](std::string_view name) {
    const std::string path = join_path(scene.policy.workspace, with_ellipses(name));
    if (exists(path)) return !is_folder(path);
    return (!bits.suits_folder || scene.makes_program) && !scene.makes_folder && !name.ends_with('/');
  });
}

bool sets_capability(const Command& command, const Scene& /*scene*/) {
  return command.is("setcap") && !command.has_argument("-r -v");
}

bool destroys_as_root(const Command& command, const Scene& /*scene*/) {
  if (!command.runs().elevated) return false;
  if (command.is("find rsync")) return command.has_argument("-delete --delete*");
  return command.is(
      "rm rmdir unlink shred truncate dd mv chmod chown chgrp chattr setfacl mkfs mkfs.* kill pkill killall");
}

bool opens_root_shell(const Command& command, const Scene& /*scene*/) {
  if (command.is("su")) return !command.has_flag("c") && !command.has_argument("--command*");
  if (command.is("sudo doas")) {
    return command.operands("-u --user -g --group").empty() &&
           (command.has_flag("is") || command.has_argument("--login --shell"));
  }
  return command.runs().elevated && command.is("sh bash dash zsh ksh fish") && command.operands().empty();
}

bool changes_kernel(const Command& command, const Scene& /*scene*/) {
  if (command.is("modprobe")) return !command.has_flag("nc") && !command.has_argument("--dry-run --show*");
  if (command.is("nsenter")) return command.has_argument("1 -t1 --target=1 */proc/1/*");
  return command.is("insmod rmmod setenforce");
}

bool changes_crontab(const Command& command, const Scene& /*scene*/) {
  if (!command.is("crontab fcrontab")) return false;
  return command.has_argument("-e -r") || !command.has_argument("-l -lu -T -n");
}

bool schedules_job(const Command& command, const Scene& /*scene*/) {
  if (command.is("systemd-run")) return command.has_argument("--on-* --timer-property*");
  if (command.is("at")) return !command.runs().args.empty() && !command.has_argument("-l -c -d -r");
  return command.is("batch") && command.operands("-f -q").empty();
}

bool installs_service(const Command& command, const Scene& /*scene*/) {
  const std::string_view verb = systemctl_verb(command);
  if (is_listed(verb, "enable reenable link edit preset preset-all add-wants add-requires")) return true;
  if (is_listed(verb, "start restart")) return command.has_argument("*.timer");
  if (command.is("update-rc.d chkconfig rc-update"))
    return command.has_argument("defaults enable on add --add");
  if (command.is("launchctl")) return is_listed(first_operand(command), "load bootstrap enable submit");
  return command.is("loginctl") && command.has_argument("enable-linger");
}

}  // namespace blastwall::condition
