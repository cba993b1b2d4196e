#include "runtime/machines/guest_view.hpp"

#include <ranges>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/file_version.hpp"
#include "policy/notebook.hpp"
#include "runtime/link/frames.hpp"
#include "wall/plan/proxy_settings.hpp"
#include "wall/plan/seccomp.hpp"
#include "wall/plan/system_files.hpp"

namespace blastwall::machines {
namespace {

using link::Share;
using wall::Mount;

constexpr const char* kHome = "/tmp/home";
constexpr const char* kSettingsFolder = "/tmp/.blastwall";
constexpr std::uint32_t kGuestUser = 1000;

/// Shares with their sources, which a guest is not told.
struct HostShares {
  std::vector<link::Share> shares;
  Strings sources;
};
void fields(auto& codec, HostShares& both) { codec(both.shares, both.sources); }

bool is_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// A machine takes its files from the host's disk. Empty if the cover can't be put there.
std::string keep_for_guest(const Policy& policy, const Cover& cover) {
  const std::string folder = Notebook{policy.state_dir, policy.workspace}.folder();
  if (!cover.text || !make_folders(folder)) return "";
  const std::string path = concat(resolve_path(folder), "/shown-", sha256_hex(cover.path));
  const FileVersion version{S_IFREG | S_IRUSR | S_IRGRP | S_IROTH, *cover.text};
  return FileVersion::at(path) == version || put_version(path, version) ? path : "";
}

void add_git_settings(const Policy& policy, link::Setup& setup) {
  std::string& config = setup.files[concat(kSettingsFolder, wall::kGitConfigFile)];
  for (const wall::Node& node : wall::system_files(policy, current_account()).made) {
    if (node.path == wall::kGitConfigFile) config = node.content;
    if (node.path == wall::kGitIgnoreFile) setup.files[kSettingsFolder + node.path] = node.content;
  }
  if (const std::size_t named = config.rfind(wall::kGitIgnoreFile); named != std::string::npos)
    config.insert(named, kSettingsFolder);
  config += "[safe]\ndirectory = *\n";  // Read-only files belong to another user, which git would refuse.
}

}  // namespace

std::vector<Share> shares_of(const LiveRun& run, const WorkspaceView& workspace) {
  Policy policy = run.policy;
  policy.system_roots.clear();
  const wall::FileView view = wall::plan_file_view(
      {.policy = policy, .counters = run.counters, .covers = workspace.covers, .layers = workspace.layers},
      {});
  std::vector<Share> shares;
  for (const Mount& mount : view.mounts) {
    Share share{mount.is_writable ? Share::Access::write : Share::Access::read, mount.target, mount.source,
                mount.is_folder};
    if (mount.kind == Mount::Kind::host) {
      shares.push_back(std::move(share));
      continue;
    }
    const auto reversed = std::views::reverse(shares);
    const auto above = std::ranges::find_if(
        reversed, [&](const Share& other) { return is_within(mount.target, other.path); });
    if (above == reversed.end() ||
        !contains(std::array{Mount::Kind::mask, Mount::Kind::bind, Mount::Kind::cover}, mount.kind))
      continue;
    if (const auto cover = std::ranges::find(view.covers, mount.target, &Cover::path);
        cover != view.covers.end()) {
      share.source = keep_for_guest(policy, *cover);
      if (!share.source.empty()) {
        shares.push_back(std::move(share));
        continue;
      }
    }
    if (mount.kind != Mount::Kind::bind) share.access = Share::Access::none;
    share.source = concat(above->source, mount.target.substr(above->path.size()));
    share.is_folder = is_folder(share.source);
    share.is_root = false;
    if (exists(share.source) || share.access != Share::Access::write) shares.push_back(std::move(share));
  }
  return shares;
}

Result<Fd> write_shares(const std::vector<link::Share>& shares) {
  HostShares both{shares};
  for (const link::Share& share : shares) both.sources.push_back(share.source);
  Encoder encoder;
  encoder(both);
  return memory_file(encoder.take());
}

Result<std::vector<link::Share>> read_shares(const Fd& file) {
  BW_TRY(const std::string bytes, read_all(file, "the call", link::kLargestOrder));
  auto both = link::Frame{.payload = bytes}.as<HostShares>();
  if (!both || both->shares.size() != both->sources.size())
    return fail("the run's sandbox was made by another release of blastwall; start a new run");
  for (std::size_t index = 0; index < both->shares.size(); ++index)
    both->shares[index].source = both->sources[index];
  return std::move(both->shares);
}

link::Setup setup_for(const Policy& policy, std::vector<Share> shares, const Trust& trust,
                      bool copies_files) {
  // A machine that mounts starts the agent as the files' owner, and programs keep that identity.
  link::Setup setup{.uid = copies_files ? kGuestUser : 0,
                    .gid = copies_files ? kGuestUser : 0,
                    .caps = caps_in_force(policy),
                    .workspace = policy.workspace,
                    .shares = std::move(shares),
                    .copies_files = copies_files,
                    .private_folders = {kHome}};
  if (contains(policy.write_roots, policy.scratch)) setup.private_folders.push_back(policy.scratch);
  if (!policy.is_strict()) add_git_settings(policy, setup);
  if (policy.has_proxy()) {
    for (const ProxyPort& proxy_port : proxy_ports_of(policy))
      setup.proxy_ports.push_back({proxy_port.address.text(), proxy_port.port});
    for (auto& [name, text] : proxy_files(trust, kSettingsFolder))
      setup.files[join_path(kSettingsFolder, name)] = std::move(text);
  }
  const wall::SyscallFilter filter = wall::build_filter({.allows_debugging = !policy.is_strict(),
                                                         .is_root = !copies_files && geteuid() == 0,
                                                         .largest_allocation = setup.caps.bytes_written});
  setup.filter.assign(reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]);
  return setup;
}

link::CallOrder order_for(const Launch& launch) {
  const Policy& policy = launch.run.policy;
  link::CallOrder order{
      .argv = launch.argv,
      .environment = portable_environment(policy),
      .cwd = launch.cwd,
      .umask = current_umask(),
      .bytes_left = left_of(caps_in_force(policy).bytes_written, launch.run.counters.bytes_written),
      .merges_output = is_same_file(launch.streams.output, launch.streams.error),
      .has_script = !launch.script.path.empty(),
      .script = std::string{launch.script.text}};
  const auto add = [&](const std::string& name, std::string_view value) {
    if (!contains(policy.passed_variables, name)) order.environment.push_back(concat(name, "=", value));
  };
  add("HOME", kHome);
  add("PWD", launch.cwd);
  // The image has no account for the user, and programs ask these first.
  const std::string user = current_account().user;
  add("USER", user);
  add("LOGNAME", user);
  if (!policy.is_strict()) add("GIT_CONFIG_SYSTEM", concat(kSettingsFolder, wall::kGitConfigFile));
  add_proxy_variables(policy, kSettingsFolder, Redirection::none, order.environment);
  return order;
}

}  // namespace blastwall::machines
