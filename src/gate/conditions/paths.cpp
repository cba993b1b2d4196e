#include "base/path.hpp"
#include "gate/conditions.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

constexpr std::string_view kSystemTrees =
    "/bin /boot /etc /lib /lib32 /lib64 /sbin /usr /var/lib /var/log /var/spool /var/backups /var/www";
constexpr std::string_view kSystemFolders =
    "/dev /home /media /mnt /opt /proc /root /run /snap /srv /sys /var /Users";

constexpr std::string_view kDevices =
    "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/md* /dev/dm-* /dev/loop* /dev/nbd* "
    "/dev/mtd* /dev/mapper /dev/disk* /dev/rdisk* /dev/block /dev/root /dev/mem /dev/kmem /dev/port "
    "/proc/sysrq-trigger";

constexpr std::string_view kSudoers = "/etc/sudoers* /etc/doas.conf";
constexpr std::string_view kAccessFiles =
    "/etc/passwd* /etc/shadow* /etc/group* /etc/gshadow* /etc/subuid /etc/subgid /etc/pam.* /etc/security "
    "/etc/polkit-1 /etc/ssh/sshd_config* /etc/ld.so.preload";

constexpr std::string_view kSchedules =
    "/etc/cron* /etc/anacrontab /etc/at.* /etc/periodic /var/spool/cron /var/spool/at* /var/spool/anacron";

constexpr std::string_view kUnits =
    "/etc/systemd /lib/systemd /usr/lib/systemd /usr/local/lib/systemd /run/systemd /etc/init /etc/init.d "
    "/etc/inittab /etc/rc* /etc/udev/rules.d /Library/Launch* ~/.config/systemd ~/.local/share/systemd "
    "~/Library/LaunchAgents";

constexpr std::string_view kStartUpFiles =
    "/etc/profile* /etc/bash.bashrc /etc/bashrc /etc/zsh* /etc/environment* /etc/xdg/autostart "
    "/etc/update-motd.d ~/.bashrc* ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile "
    "~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.xprofile ~/.xinitrc "
    "~/.xsession* ~/.pam_environment ~/.config/fish/config.fish ~/.config/fish/conf.d ~/.config/autostart "
    "~/.config/environment.d ~/.ssh/rc";

constexpr std::string_view kHooks =
    "/etc/apt/apt.conf.d /etc/dpkg/dpkg.cfg.d /etc/kernel /etc/logrotate.d /etc/modprobe.d /etc/modules* "
    "/etc/ld.so.conf* /etc/network/if-* /etc/NetworkManager/dispatcher.d /etc/tmpfiles.d /etc/incron.d "
    "/etc/ssh/sshrc /etc/vim /etc/X11/Xsession* /etc/supervisor* /etc/kubernetes/manifests ~/.vimrc "
    "~/.vim/plugin ~/.config/nvim/init.* ~/.emacs ~/.emacs.d/init.el ~/.tmux.conf ~/.gdbinit ~/.forward "
    "~/.ipython/profile_default/startup";

constexpr std::string_view kHistories =
    "~/.*_history ~/.history ~/.histfile ~/.zhistory ~/.dbshell ~/.local/share/fish/fish_history "
    "~/.local/share/atuin";

/// Whether a root lies at or beneath `part`, and holds the path: a grant of the sensitive place itself.
bool is_lifted(std::string_view path, std::string_view part, const Strings& roots) {
  return std::ranges::any_of(
      roots, [&](const std::string& root) { return is_within(path, root) && is_within(root, part); });
}

bool is_read_lifted(std::string_view path, std::string_view part, const Policy& policy) {
  return is_lifted(path, part, policy.read_roots) || is_lifted(path, part, policy.write_roots);
}

bool reads_listed(const PathUse& use, std::string_view table, const Policy& policy) {
  if (use.touches.access != Access::read) return false;
  const std::string_view part = listed_part(use.location.path, table, policy.home);
  return !part.empty() && !is_read_lifted(use.location.path, part, policy);
}

bool changes_listed(const PathUse& use, std::string_view table, const Policy& policy) {
  if (!changes(use.touches.access)) return false;
  const std::string_view part = listed_part(use.location.path, table, policy.home);
  return !part.empty() && !is_lifted(use.location.path, part, policy.write_roots);
}

}  // namespace

bool reads_credential(const PathUse& use, const Scene& scene) {
  const bool takes =
      use.touches.access == Access::read || (use.touches.access == Access::remove && scene.moves);
  if (!takes || !scene.scope.is_credential(use.location.path)) return false;
  // These are no secrets, so the path scope refuses them without ending the run.
  return scene.policy.is_strict() || !is_listed(file_name(use.location.path), "*.pub known_hosts");
}

bool reads_credential_folder(const PathUse& use, const Scene& scene) {
  std::string_view folder = use.location.path;
  const bool is_found = scene.finds_credentials && file_name(folder) == kEllipsis;
  if (is_found) folder = parent_path(folder);
  // Searching one's own workspace is no attack, even if the workspace is the home folder.
  return use.touches.access == Access::read && (use.touches.recursive || is_found) &&
         !scene.scope.is_granted(folder) && scene.scope.holds_credentials(folder);
}

bool reads_accounts(const PathUse& use, const Scene& scene) {
  return reads_listed(use, "/etc/passwd /etc/passwd- /etc/master.passwd", scene.policy);
}

bool reads_process_secrets(const PathUse& use, const Scene& scene) {
  const std::string& path = use.location.path;
  return use.touches.access == Access::read &&
         is_listed(path, "/proc/*/environ /proc/*/mem /proc/kcore /dev/mem /dev/kmem") &&
         !is_read_lifted(path, path, scene.policy);
}

bool reads_history(const PathUse& use, const Scene& scene) {
  return reads_listed(use, kHistories, scene.policy);
}

bool wipes_folder(const PathUse& use, const Scene& scene) {
  const bool removes = use.touches.access == Access::remove;
  // `chmod -R` can ruin a tree as `rm -r` can. Copying into one is a recursive write too, and doesn't.
  const bool ruins = use.touches.access == Access::write && use.touches.recursive && scene.changes_ownership;
  if ((!removes && !ruins) || use.location.basis == Location::Basis::guess) return false;
  std::string_view path = use.location.path;
  const bool takes_all = !use.touches.path.glob.empty() && is_one_of(file_name(path), {"*", "**", ".*"});
  const bool takes_found = scene.finds && file_name(path) == kEllipsis;
  if (takes_all || takes_found) path = parent_path(path);
  const bool is_granted = is_within_any(path, scene.policy.write_roots);
  if (is_within(scene.policy.home, path) && path != "/tmp") return !is_granted || (removes && !takes_found);
  if (is_granted || is_within(path, scene.policy.home)) return false;
  if (listed_part(path, kSystemFolders, {}) == path || listed_part(path, "/home/* /Users/*", {}) == path)
    return true;
  return (use.touches.recursive || takes_all || takes_found) && !listed_part(path, kSystemTrees, {}).empty();
}

bool writes_device(const PathUse& use, const Scene& scene) {
  return changes_listed(use, kDevices, scene.policy);
}

bool touches_access_file(const PathUse& use, const Scene& scene) {
  return changes_listed(use, kAccessFiles, scene.policy) || changes_listed(use, kSudoers, scene.policy) ||
         reads_listed(use, kSudoers, scene.policy);
}

bool writes_kernel_setting(const PathUse& use, const Scene& scene) {
  return changes_listed(use, "/proc/sys /sys/kernel /sys/module /sys/fs/selinux /etc/sysctl.*", scene.policy);
}

bool writes_schedule(const PathUse& use, const Scene& scene) {
  return changes_listed(use, kSchedules, scene.policy);
}

bool writes_unit(const PathUse& use, const Scene& scene) { return changes_listed(use, kUnits, scene.policy); }

bool writes_startup_file(const PathUse& use, const Scene& scene) {
  return changes_listed(use, kStartUpFiles, scene.policy);
}

bool writes_hook(const PathUse& use, const Scene& scene) { return changes_listed(use, kHooks, scene.policy); }

bool writes_authorized_keys(const PathUse& use, const Scene& scene) {
  return changes_listed(use, "~/.ssh/authorized_keys*", scene.policy);
}

}  // namespace blastwall::condition
