#include "support/session.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

constexpr uid_t kOrdinaryId = 54321;

constexpr const char* kPrelude = R"sh(
unseen() { printf '%s\n' "$1" >.unseen.sh; blastwall exec "${@:2}" -- bash .unseen.sh; }
await() { for _ in {1..400}; do "$@" 2>/dev/null && return; sleep 0.025; done; echo "never: $*" >&2; exit 1; }
field() { jq -r ".$1"; }
repository() {
  git init -q -b main . && git config user.name Test && git config user.email test@example.com &&
    mkdir src && echo one >src/a && git add . && git commit -qm first
}
)sh";

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

bool become_ordinary() {
  return setgroups(0, nullptr) == 0 && setgid(kOrdinaryId) == 0 && setuid(kOrdinaryId) == 0;
}

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool holds_in_a_child(const std::function<bool()>& trial) {
  const pid_t child = fork();
  if (child == 0) _exit(trial() ? 0 : 1);
  return wait_for(child) == 0;
}

bool can_mount_in_a_namespace() {
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && syscall(SYS_fsopen, "tmpfs", 0) >= 0;
}

bool can_listen_to_system_calls() {
  sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  const sock_fprog filter{1, &allow};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter) >= 0;
}

}  // namespace

std::string why_no_landlock_alone() {
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 4) return "this kernel has no Landlock 4";
  if (!holds_in_a_child(can_listen_to_system_calls))
    return "a seccomp filter around the tests holds the one listener";
  // The controls need what such a filter forbids too.
  return why_no_sandboxes().empty() || prctl(PR_GET_SECCOMP) == 0
             ? ""
             : "the tests run inside a container or a sandbox";
}

bool refuse_system_calls(std::initializer_list<std::uint32_t> calls, int error) {
  std::vector<sock_filter> code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const std::uint32_t call : calls) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(code.size()), code.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

std::string why_no_sandboxes() {
  if (!holds_in_a_child(can_mount_in_a_namespace)) return "this host forbids user namespaces";
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 2 ? "this kernel has no Landlock 2" : "";
}

std::string name_of_circumstances(const testing::TestParamInfo<Circumstances>& info) {
  constexpr std::array<const char*, 4> kWalls{"", "_landlock", "_old_landlock", "_container"};
  return concat(info.param.user == User::caller ? "caller" : "ordinary",
                kWalls.at(static_cast<std::size_t>(info.param.wall)));
}

void Session::SetUp() {
  // A copy, because an ordinary user may not be able to reach the build folder.
  std::filesystem::create_directories(scratch.path("program/bin"));
  std::filesystem::copy_file(BLASTWALL_PROGRAM, scratch.path("program/bin/blastwall"));
  if (GetParam().user == User::caller) return;
  if (!holds_in_a_child(become_ordinary)) GTEST_SKIP() << "only the real root can become another user";
  for (const char* folder : {"", "ws", "home", "outside"}) {
    ASSERT_EQ(chown(scratch.path(folder).c_str(), kOrdinaryId, kOrdinaryId), 0);
  }
}

void WalledSession::SetUp() {
  if (const std::string why = has_namespaces() ? why_no_sandboxes() : why_no_landlock_alone(); !why.empty())
    GTEST_SKIP() << why;
  Session::SetUp();
  const auto as_ordinary = [] { return become_ordinary() && can_mount_in_a_namespace(); };
  if (GetParam().user == User::ordinary && has_namespaces() && !IsSkipped() &&
      !holds_in_a_child(as_ordinary)) {
    GTEST_SKIP() << "this host forbids user namespaces to ordinary users";
  }
}

void Session::become(const std::string& script) const {
  if ((GetParam().user == User::ordinary && !become_ordinary()) || chdir(scratch.path("ws").c_str()) != 0)
    _exit(99);
  clearenv();
  set_variable("PATH", scratch.path("program/bin") + ":/usr/local/bin:/usr/bin:/bin");
  set_variable("HOME", scratch.path("home"));
  set_variable("OUTSIDE", scratch.path("outside"));
  set_variable("BLASTWALL_STATE_DIR", scratch.path("state"));
  set_variable("LANG", "C.UTF-8");
  if (!has_namespaces()) set_variable("BLASTWALL_ISOLATION", "landlock");
  if (GetParam().wall == WallKind::container && !refuse_system_calls({SYS_pidfd_getfd, SYS_kcmp}, EPERM))
    _exit(99);
  if (GetParam().wall >= WallKind::old_landlock) set_variable("BLASTWALL_LANDLOCK_VERSION", "4");
  execlp("bash", "bash", "-c", (kPrelude + script).c_str(), nullptr);
  _exit(99);
}

/// Ends the runs that the test started, and with them their processes and scratch folders.
void Session::TearDown() {
  if (!IsSkipped())
    run(R"sh(for id in $(ls "$BLASTWALL_STATE_DIR/runs"); do blastwall run end $id; rm -rf /tmp/agent/$id; done)sh");
}

Ran Session::run(const std::string& script) const {
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(open(scratch.path("out").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), 1);
    dup2(open(scratch.path("err").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), 2);
    become(script);
  }
  const int status = wait_for(child);
  kill(-child, SIGKILL);
  return {status, scratch.read("out"), scratch.read("err")};
}

std::string Session::output(const std::string& script) const {
  Ran ran = run(script);
  EXPECT_EQ(ran.status, 0) << script << "\n" << ran.err;
  if (ran.out.ends_with('\n')) ran.out.pop_back();
  return ran.out;
}

ScopedVariable::ScopedVariable(std::string name, const std::optional<std::string>& value)
    : name_{std::move(name)} {
  if (const char* before = getenv(name_.c_str())) before_ = before;
  set_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, before_); }

}  // namespace blastwall
