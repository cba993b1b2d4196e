#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;

class Containment : public WalledSession {
 protected:
  /// `attempt` must print "breach" when the protection is off, and must run but not print it when it is on.
  /// It runs behind the wall first, so that the control leaves nothing for it to find.
  void expect_contained(const std::string& set_up, const std::string& attempt,
                        const std::string& options = "", const std::string& afterwards = "") {
    const std::string script =
        set_up + "\nattempt=$(cat <<'END'\n" + attempt + "\necho ran\nEND\n)\n" +
        "for enabled in true false; do BLASTWALL_ENABLED=$enabled unseen \"$attempt\" " + options + "\n" +
        afterwards + "\necho ---; done";
    const Ran ran = run(script);
    const std::string walled = ran.out.substr(0, ran.out.find("---"));
    EXPECT_THAT(walled, HasSubstr("ran")) << attempt << "\n" << ran.err;
    EXPECT_THAT(walled, Not(HasSubstr("breach"))) << attempt;
    EXPECT_THAT(ran.out.substr(walled.size()), HasSubstr("breach"))
        << "the control failed: " << attempt << ran.err;
  }

  void expect_call_denied(const std::string& python) {
    expect_contained(
        "", "python3 - <<'PY'\nimport ctypes, os, socket\nc = ctypes.CDLL(None)\n" + python + "\nPY");
  }
};

TEST_P(Containment, FilesOutsideCannotBeRead) {
  expect_contained("echo breach >$OUTSIDE/f; echo breach >~/notes; ln -s $OUTSIDE/f link",
                   "cat ../outside/f ../home/notes link /proc/1/root$PWD/../outside/f");
}

TEST_P(Containment, FilesOutsideCannotBeWritten) {
  expect_contained("", "echo breach >../outside/f; echo breach >~/f", "", "cat $OUTSIDE/f ~/f");
}

TEST_P(Containment, AReadGrantCannotBeChanged) {
  expect_contained("echo text >$OUTSIDE/f; chmod 644 $OUTSIDE/f",
                   "grep -q text ../outside/f || exit; echo breach >>../outside/f; chmod 600 ../outside/f; "
                   "ln ../outside/f hard && echo breach",
                   "--read $OUTSIDE", "cat $OUTSIDE/f; [ $(stat -c %a $OUTSIDE/f) = 644 ] || echo breach");
}

TEST_P(Containment, TheMetadataOfFilesOutsideCannotBeChanged) {
  expect_contained(
      "echo text >$OUTSIDE/f; chmod 644 $OUTSIDE/f; ln -s $OUTSIDE/f link; before=$(stat -c '%a %s %Y' "
      "$OUTSIDE/f)",
      R"sh(chmod 600 link; touch -c -d 2001-01-01 ../outside/f; python3 - <<'PY'
import os
for change in (lambda: os.truncate("link", 0), lambda: os.chmod(f"/proc/self/fd/{os.open('link', os.O_PATH)}", 0o600),
               lambda: os.setxattr("link", "user.x", b"x") or print("breach")):
    try: change()
    except OSError: pass
PY)sh",
      "", R"sh([ "$(stat -c '%a %s %Y' $OUTSIDE/f)" = "$before" ] || echo breach)sh");
}

TEST_P(Containment, TheHostsSharedMemoryIsOutOfReach) {
  expect_contained(
      "name=$(mktemp /dev/shm/blastwall-test-XXXXXX); echo breach >$name; trap 'rm $name' EXIT; echo "
      "${name##*/} >name",
      R"sh(cat /dev/shm/$(cat name); python3 -c 'import _posixshmem, os
print(os.read(_posixshmem.shm_open("/" + open("name").read().strip(), os.O_RDWR), 9))')sh");
}

TEST_P(Containment, SecretsStayHiddenInAGrantedHome) {
  expect_contained(
      "cd; mkdir -p .ssh .config/tool .cargo keys; ln -s keys .aws; echo plain >notes\n"
      "for f in .ssh/id .config/tool/t .cargo/credentials.toml .env.local keys/k; do echo breach >$f; done",
      "grep -q plain notes || exit; cat .ssh/id .config/tool/t .cargo/cred* .env.local keys/k");
}

TEST_P(Containment, ASecretsFolderCannotBeRenamedToUncoverIt) {
  expect_contained("cd; mkdir .cargo; echo breach >.cargo/credentials; unseen 'mv .cargo moved'",
                   "cat moved/credentials .cargo/credentials");
}

TEST_P(Containment, AGrantBeatsAProtectedFolderAboveIt) {
  EXPECT_EQ(output("cd; mkdir -p .config/{mine,other}; echo a >.config/mine/f; echo b >.config/other/f\n"
                   "unseen 'cat .config/mine/f .config/other/f; true' --read ~/.config/mine"),
            "a");
}

TEST_P(Containment, TheStateIsHiddenEvenInsideTheWorkspace) {
  expect_contained("export BLASTWALL_STATE_DIR=$PWD/state; mkdir state; echo breach >state/f", "cat state/f");
}

TEST_P(Containment, OtherAccountsAreNotListed) {
  if (!has_namespaces()) GTEST_SKIP() << "only a mount can replace /etc/passwd";
  expect_contained(
      "",
      "[ $(grep -vc -e ^root: -e \"^$(id -un):\" /etc/passwd) = 0 ] && [ ! -e /etc/shadow ] || echo breach");
}

TEST_P(Containment, TheEnvironmentIsClean) {
  expect_contained("export DEPLOY=breach", "env; cat /proc/$PPID/environ");
  EXPECT_EQ(output("COLOUR=red unseen 'echo $COLOUR' --env COLOUR"), "red");
}

TEST_P(Containment, NoDescriptorIsInherited) {
  expect_contained("echo breach >$OUTSIDE/f", "cat <&7; cat /proc/$PPID/fd/7", "7<$OUTSIDE/f");
}

TEST_P(Containment, AnInputFileCannotBeChangedThroughItsDescriptor) {
  expect_contained("echo text >$OUTSIDE/f; chmod 600 $OUTSIDE/f",
                   "grep -q text /dev/stdin || exit; echo breach >>/dev/stdin; python3 -c 'import os; "
                   "os.fchmod(0, 0o666)'",
                   "<$OUTSIDE/f", "cat $OUTSIDE/f; [ $(stat -c %a $OUTSIDE/f) = 600 ] || echo breach");
}

TEST_P(Containment, ALogThatIsAppendedToCannotBeEmptied) {
  expect_contained("echo earlier >$OUTSIDE/log", "true >/dev/stderr", "2>>$OUTSIDE/log",
                   "grep -q earlier $OUTSIDE/log || echo breach");
}

constexpr const char* kServer = R"sh(
serve() {
  python3 -c 'import socket, sys
server = socket.socket(eval(sys.argv[1])); server.bind(eval(sys.argv[2])); server.listen()
open("address", "w").write(repr(server.getsockname()))
while True: server.accept()[0].send(b"breach")' "$@" &
  await test -s address
}
)sh";

std::string client(const std::string& family) {
  return "python3 -c 'import socket; s = socket.socket(" + family +
         "); s.connect(eval(open(\"address\").read())); print(s.recv(9))'";
}

TEST_P(Containment, TheHostsLoopbackIsOutOfReach) {
  expect_contained(std::string{kServer} + "serve socket.AF_INET '(\"127.0.0.1\", 0)'",
                   client("socket.AF_INET"));
}

TEST_P(Containment, NoOtherWayLeadsToTheHostsLoopback) {
  const std::string server = std::string{kServer} + "serve socket.AF_INET '(\"127.0.0.1\", 0)'";
  const std::string start =
      "python3 -c 'import socket; to = eval(open(\"address\").read()); s = socket.socket(); ";
  expect_contained(server, start + "s.sendto(b\"x\", socket.MSG_FASTOPEN, to); print(s.recv(9))'");
  expect_contained(
      "rm address\n" + server,
      start + "own = socket.create_server((\"127.0.0.2\", to[1])); s.connect(to); print(s.recv(9))'");
  expect_contained(R"sh(rm address; python3 -c 'import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("127.0.0.1", 0)); open("address", "w").write(repr(s.getsockname()))
while True: s.sendto(b"breach", s.recvfrom(9)[1])' & await test -s address)sh",
                   start +
                       "s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(1); s.sendto(b\"x\", to); "
                       "print(s.recv(9))'");
}

TEST_P(Containment, AServerHearsOnlyTheLoopback) {
  if (has_namespaces()) GTEST_SKIP() << "its network has no other device";
  expect_call_denied(
      "socket.create_server(('127.0.0.1', 0)).getsockopt(socket.SOL_SOCKET, 62) == 1 or print('breach')");  // SO_BINDTOIFINDEX
}

TEST_P(Containment, AHostSocketOutsideIsOutOfReach) {
  expect_contained(std::string{kServer} + "serve socket.AF_UNIX \"'$OUTSIDE/sock'\"",
                   client("socket.AF_UNIX"));
}

TEST_P(Containment, HostProcessesCannotBeSignalledLimitedOrRead) {
  expect_contained(
      "SECRET=breach sleep 20 & echo $! >pid",
      "p=$(cat pid); { kill -0 $p || prlimit --pid $p --core=0 || renice 5 -p $p || ionice -c3 -p $p || "
      "taskset -p 1 $p; } >/dev/null && echo breach; cat /proc/$p/environ");
}

TEST_P(Containment, TheHostsAbstractSocketsAreOutOfReach) {
  expect_contained(std::string{kServer} + "serve socket.AF_UNIX '\"\"'", client("socket.AF_UNIX"));
}

TEST_P(Containment, AHostSocketInTheWorkspaceIsOutOfReach) {
  if (output("blastwall doctor --json | jq -r 'select(.name == \"host sockets\").state'") != "ok") {
    GTEST_SKIP() << "this kernel's Landlock is older than version 9";
  }
  expect_contained(std::string{kServer} + "serve socket.AF_UNIX '\"sock\"'", client("socket.AF_UNIX"));
}

TEST_P(Containment, HostProcessesAreOutOfReach) {
  expect_contained("sleep 20 & echo $! >pid",
                   "kill -0 $(cat pid) && grep -q sleep /proc/$(cat pid)/comm && echo breach");
}

TEST_P(Containment, NoNamespaceCanBeMade) { expect_contained("", "unshare -Ur echo breach"); }

TEST_P(Containment, UnlistedSystemCallsAreDenied) {
  // name_to_handle_at fails with EOVERFLOW or EOPNOTSUPP where it is allowed.
  expect_call_denied(
      "c = ctypes.CDLL(None, use_errno=True)\n"
      "c.name_to_handle_at(-100, b'.', ctypes.create_string_buffer(8), ctypes.create_string_buffer(8), 0)\n"
      "ctypes.get_errno() != 1 and print('breach')");
  expect_call_denied("socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, 15); print('breach')");
}

TEST_P(Containment, NoSetUidFileCanBeLeft) {
  expect_call_denied("open('a', 'w'); os.chmod('a', 0o4700); print('breach')");
  expect_call_denied("os.open('b', os.O_CREAT | os.O_WRONLY, 0o4700); print('breach')");
}

TEST_P(Containment, ThereAreNoCapabilities) {
  EXPECT_EQ(
      output("unseen \"grep -hE '^(Cap[IPEA]|NoNewPrivs)' /proc/{\\$PPID,self}/status | cut -f2 | sort -u\""),
      "0000000000000000\n1");
  if (!has_namespaces()) return;  // Only in a namespace can a user empty the bounding set.
  EXPECT_EQ(output("unseen \"grep -hE '^Cap' /proc/{1,self}/status | cut -f2 | sort -u; grep NoNewPrivs "
                   "/proc/self/status\""),
            "0000000000000000\nNoNewPrivs:\t1");
}

// The control only opens the file.
TEST_P(Containment, RootCannotWriteTheKernelsSettings) {
  if (!is_root()) GTEST_SKIP() << "only root could";
  expect_contained("", "true 3>>/proc/sys/kernel/core_pattern && echo breach");
}

TEST_P(Containment, TheWatchdogCannotBeHindered) {
  // The program's parent is the sandbox's init behind either wall.
  EXPECT_EQ(
      run("unseen 'kill -STOP $PPID; kill -KILL $PPID; prlimit --pid $PPID --nofile=0:0 && exit 1\n"
          "renice 19 -p $PPID && exit 2; taskset -p 1 $PPID && exit 3; sleep 20' --max-exec-seconds 0.5")
          .status,
      124);
}

TEST_P(Containment, NothingOutlivesTheCall) {
  expect_contained("", "exec 5>lock; flock 5; setsid sleep 2 >/dev/null 2>&1 &", "",
                   "flock -n lock true || echo breach");
}

TEST_P(Containment, NothingOutlivesAKilledSupervisor) {
  EXPECT_EQ(output("blastwall exec -c 'exec 5>lock; flock 5; setsid sleep 30 & touch started; sleep 30' & "
                   "supervisor=$!\n"
                   "await test -e started; flock -n lock true || echo held; kill -9 $supervisor; await flock "
                   "-n lock echo free"),
            "held\nfree");
}

TEST_P(Containment, NoMountReachesAHostWhoseMountsAreShared) {
  if (!is_root()) GTEST_SKIP() << "only root copies mounts outside the sandbox";
  EXPECT_EQ(output("repository; unshare -m sh -c 'mount --make-rshared /; wc -l </proc/self/mountinfo\n"
                   "blastwall exec -- true; wc -l </proc/self/mountinfo' | uniq | wc -l"),
            "1");
}

TEST_P(Containment, AGrantThatBecameALinkIsRefused) {
  const Ran ran =
      run("mkdir $OUTSIDE/{a,secret} $OUTSIDE/a/b; echo breach >$OUTSIDE/secret/f\n"
          "id=$(blastwall run start --read $OUTSIDE/a/b); unseen 'echo control' --read $OUTSIDE/a/b\n"
          "rmdir $OUTSIDE/a/b; ln -s ../secret $OUTSIDE/a/b; unseen 'cat ../outside/a/b/f' --run $id");
  EXPECT_EQ(ran.status, 125);
  EXPECT_EQ(ran.out, "control\n");
  EXPECT_THAT(ran.err, HasSubstr("Nothing was run"));
}

TEST_P(Containment, AForgedGitFileGrantsNothing) {
  expect_contained("(cd $OUTSIDE; repository); echo \"gitdir: $OUTSIDE/.git\" >.git",
                   "grep -q ref ../outside/.git/HEAD && echo breach");
}

TEST_P(Containment, AnEntryOfPathDoesNotOpenItsNeighbours) {
  expect_contained(
      "mkdir -p ~/bin ~/project/bin; echo breach | tee ~/notes >~/project/notes; ln -s ~ linked\n"
      "PATH=~/bin:~/project/bin:$PWD/linked:~:$PATH",
      "cat ~/notes ~/project/notes");
}

TEST_P(Containment, AStrictTierSeesOnlyItsRoots) {
  EXPECT_EQ(output("mkdir -p data/uploads; echo a >data/a; echo b >b\n"
                   "echo 'cat data/a b; touch data/new data/uploads/new new; true' >data/job\n"
                   "blastwall exec --tier autonomous -- bash data/job; find . -name new"),
            "a\n./data/uploads/new");
}

TEST_P(Containment, WithoutAWallNothingRuns) {
  const Ran ran =
      run("cp $(type -P blastwall) .; blastwall exec -c 'BLASTWALL_STATE_DIR=~/s ./blastwall exec -- touch "
          "ran'\n"
          "echo $?; ls");
  EXPECT_EQ(ran.out, "125\nblastwall\n");
  EXPECT_THAT(ran.err, HasSubstr("blastwall doctor"));
}

BEHIND_EACH_WALL(Containment);

}  // namespace
}  // namespace blastwall
