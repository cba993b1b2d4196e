#include "workspace/transaction/world.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <array>
#include <map>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

constexpr int kCannotMount = 77;
constexpr uid_t kOrdinaryUser = 4321;
constexpr time_t kLongPast = 1'500'000'000;

bool write_to(const char* path, const std::string& text) {
  const auto file = open_file(path, O_WRONLY);
  return file && write_all(file->get(), text);
}

/// Root needs no user namespace, and without one it keeps the use of all owners.
bool enter_own_mounts() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  const bool has_entered =
      (geteuid() == 0 && unshare(CLONE_NEWNS) == 0) ||
      (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_to("/proc/self/setgroups", "deny") &&
       write_to("/proc/self/uid_map", concat(user, " ", user, " 1")) &&
       write_to("/proc/self/gid_map", concat(group, " ", group, " 1")));
  return has_entered && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

bool mount_overlay(const Layer& layer) {
  if (!enter_own_mounts()) return false;
  const std::string options =
      concat("lowerdir=", layer.root, ",upperdir=", layer.upper, ",workdir=", layer.work, ",userxattr");
  return mount("overlay", layer.root.c_str(), "overlay", 0, options.c_str()) == 0;
}

[[noreturn]] void become_script(const std::string& folder, const std::string& script) {
  if (chdir(folder.c_str()) == 0) execlp("bash", "bash", "-ec", script.c_str(), nullptr);
  _exit(127);
}

[[noreturn]] void end_child(int code) {
  fflush(nullptr);
  _exit(code);
}

std::string describe_xattrs(const std::string& path) {
  std::array<char, 1024> names{};
  const ssize_t size = std::max<ssize_t>(llistxattr(path.c_str(), names.data(), names.size()), 0);
  Strings found;
  for (const std::string_view name : split({names.data(), static_cast<std::size_t>(size)}, '\0')) {
    std::array<char, 256> value{};
    lgetxattr(path.c_str(), std::string{name}.c_str(), value.data(), value.size() - 1);
    if (name.starts_with("user.")) found.push_back(concat(name, "=", value.data()));
  }
  std::ranges::sort(found);
  return join(found, ",");
}

/// Goes by descriptors, so that depth is no limit.
void describe(const std::string& path, const std::string& name, Times times,
              std::map<ino_t, std::string>& first_names, std::string& text) {
  const struct stat status = link_status(path).value();
  std::ostringstream line;
  line << printable(name) << " " << std::oct << status.st_mode << std::dec << " " << status.st_uid << ":"
       << status.st_gid << " " << describe_xattrs(path);
  if (times == Times::all || (!S_ISDIR(status.st_mode) && status.st_mtime < kLongPast)) {
    line << " @" << status.st_mtime << "." << status.st_mtim.tv_nsec;
  }
  if (S_ISREG(status.st_mode)) {
    const std::string content = read_file(path, 1 << 26).value_or("(locked)");
    line << " " << (content.size() > 60 ? sha256_hex(content) : printable(content));
    if (status.st_nlink > 1) line << " = " << first_names.try_emplace(status.st_ino, name).first->second;
  } else if (std::array<char, 256> target{}; readlink(path.c_str(), target.data(), target.size() - 1) > 0) {
    line << " -> " << target.data();
  }
  text += line.str() + "\n";
  if (!S_ISDIR(status.st_mode)) return;
  const Fd folder{open(path.c_str(), O_PATH | O_CLOEXEC)};
  const std::string self = "/proc/self/fd/" + std::to_string(folder.get());
  std::vector<FolderEntry> entries = list_folder(self);
  std::ranges::sort(entries, {}, &FolderEntry::name);
  for (const FolderEntry& entry : entries) {
    describe(join_path(self, entry.name), join_path(name, entry.name), times, first_names, text);
  }
}

}  // namespace

int in_child(const std::function<void()>& body) {
  fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    end_child(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_script(const std::string& folder, const std::string& script) {
  return in_child([&] { become_script(folder, script); });
}

World::World(const Scratch& folders, Variant how)
    : scratch{folders},
      variant{how},
      workspace{folders.path("ws")},
      state{folders.path("home/state")},
      transaction{place("run")} {}

TransactionPlace World::place(const std::string& run_id) const {
  return {state, run_id, {workspace}, {workspace + "/vault/secret"}};
}

void World::person(const std::string& script) const { EXPECT_EQ(run_script(workspace, script), 0) << script; }

void in_layers(const std::vector<Layer>& layers, const std::string& script) {
  const Layer& layer = layers.at(0);
  const int code = in_child([&] {
    if (layer.copy.empty() && !mount_overlay(layer)) _exit(kCannotMount);
    become_script(layer.copy.empty() ? layer.root : layer.copy, script);
  });
  if (code == kCannotMount) end_child(kCannotMount);
  EXPECT_EQ(code, 0) << script;
}

void World::agent(const std::string& script, const std::string& meanwhile) {
  const auto layers = transaction.begin_call(variant.method);
  ASSERT_TRUE(layers) << layers.error().message;
  in_layers(*layers, script);
  if (!meanwhile.empty()) person(meanwhile);
  const Result<> ended = transaction.end_call();
  ASSERT_TRUE(ended) << ended.error().message;
}

Strings World::outcome(const Result<Applied>& applied) const {
  if (!applied) return {"failed: " + applied.error().message};
  if (applied->nothing_to_undo) return {"nothing to undo"};
  Strings found;
  for (const Conflict& conflict : applied->conflicts) {
    found.push_back(concat(conflict.path == workspace ? "." : conflict.path.substr(workspace.size() + 1), " ",
                           conflict.reason));
  }
  return found;
}

Strings World::commit() { return outcome(transaction.commit()); }
Strings World::undo() { return outcome(transaction.undo()); }

Strings World::changed() {
  const auto changes = transaction.changes();
  if (!changes) return {"failed: " + changes.error().message};
  Strings paths;
  for (const Change& change : *changes) {
    paths.push_back(change.path == workspace ? "." : change.path.substr(workspace.size() + 1));
  }
  return paths;
}

std::string World::describe_tree(const std::string& folder, Times times) {
  std::map<ino_t, std::string> first_names;
  std::string text;
  describe(folder, ".", times, first_names, text);
  return text;
}

void World::mount_tmpfs(const std::vector<std::pair<std::string, std::string>>& mounts) const {
  if (!enter_own_mounts()) end_child(kCannotMount);
  for (const auto& [folder, size] : mounts) {
    ASSERT_TRUE(make_folders(scratch.path(folder)));
    const std::string options = "mode=755,size=" + size;
    if (mount("tmpfs", scratch.path(folder).c_str(), "tmpfs", 0, options.c_str()) != 0)
      end_child(kCannotMount);
  }
  if (variant.as_root) return;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  ASSERT_EQ(syscall(SYS_capset, &header, none.data()), 0);
}

void Transactions::run_isolated(const std::function<void(World&)>& body) {
  const Variant variant = GetParam();
  const bool is_root = geteuid() == 0;
  if (variant.as_root && !is_root) GTEST_SKIP() << "needs root";
  const Scratch scratch;
  const bool changes_user = is_root && !variant.as_root;
  if (changes_user && run_script(scratch.root(), "chown -R 4321:4321 .") != 0)
    GTEST_SKIP() << "there is no other user here";
  // Files that belong to neither root nor that user.
  if (is_root) {
    run_script(scratch.root(),
               "mkdir -p outside/theirs/closed; cd outside/theirs; echo t >file; echo p >closed/private;"
               "chmod 700 closed; chown -R 1234:1234 .; chmod 777 .");
  }
  const int code = in_child([&] {
    if (changes_user) {
      ASSERT_TRUE(setgroups(0, nullptr) == 0 && setgid(kOrdinaryUser) == 0 && setuid(kOrdinaryUser) == 0);
      prctl(PR_SET_DUMPABLE, 1);
    }
    umask(022);
    setenv("HOME", scratch.path("home").c_str(), 1);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    World world{scratch, variant};
    body(world);
  });
  if (code == kCannotMount) GTEST_SKIP() << "this host allows no such mount in a namespace of the test's own";
  EXPECT_EQ(code, 0) << "the test's process failed; its messages are above";
}

INSTANTIATE_TEST_SUITE_P(Each, Transactions,
                         testing::Values(Variant{Method::overlay, true}, Variant{Method::overlay, false},
                                         Variant{Method::snapshot, true}, Variant{Method::snapshot, false}),
                         [](const auto& test) {
                           return concat(test.param.method == Method::overlay ? "Overlay" : "Snapshot",
                                         test.param.as_root ? "AsRoot" : "AsUser");
                         });

}  // namespace blastwall
