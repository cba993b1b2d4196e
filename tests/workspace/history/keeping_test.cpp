// Ways round history, its limits, and file calls that must behave as they do outside.
#include "workspace/history/history_session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Keeping : public HistorySession {
 protected:
  /// The route must really change the tree, and an undo must bring all of it back.
  void expect_undone(const std::string& setup, const std::string& route) const {
    EXPECT_EQ(result(concat("rm -rf ./*; echo old >a; ", setup,
                            "\ntree >$OUTSIDE/start; cat >$OUTSIDE/route <<'ROUTE'\n", route,
                            R"sh(
ROUTE
      unseen "$(cat $OUTSIDE/route)"; ! same_as $OUTSIDE/start 2>/dev/null || echo "nothing changed"
      blastwall undo; same_as $OUTSIDE/start)sh")),
              "")
        << route;
  }
};
BEHIND_EACH_WALL(Keeping);

TEST_P(Keeping, NoOtherNameGetsRoundIt) {
  expect_undone("", "ln a b; echo new >b; rm b");
  expect_undone("mkdir far; ln a far/b", "echo new >far/b; rm far/b");
  expect_undone("ln a b", "rm a; echo new >>b");
  expect_undone("ln a b", "chmod 600 b; rm b");
  expect_undone("", "ln -s $PWD/a ${TMPDIR:-/tmp}/l; echo new >${TMPDIR:-/tmp}/l");
  expect_undone("", "exec 3<a; echo new >/proc/self/fd/3");
  expect_undone("", "exec 3<a; ln -s /dev/fd/3 l; echo new >l; rm l");
  expect_undone("", "echo new >/proc/self/root$PWD/a");
  expect_undone("mkdir d", "cd d; echo new >/proc/thread-self/cwd/../a");
  expect_undone("", "t=${TMPDIR:-/tmp}; ln a $t/b; echo new >$t/b; mv a $t/c; echo new >$t/c");
}

TEST_P(Keeping, NoOldDescriptorGetsRoundIt) {
  expect_undone("", "exec 3<>a; rm a; echo new >&3");
  expect_undone("", "exec 3<a; rm a; echo new >/proc/self/fd/3; ln -L /proc/self/fd/3 b; echo new >b");
  expect_undone("",
                "exec 3<a; mv a b; sleep 0.1; python3 -c 'import os; os.fchmod(3, 0); os.utime(3, (5, 5))'");
  expect_undone("", "python3 -c 'import os; os.open(\"a\", os.O_RDONLY | os.O_TRUNC)'");
  expect_undone("", "touch -r a ${TMPDIR:-/tmp}/t; echo new >a; touch -r ${TMPDIR:-/tmp}/t a");
}

TEST_P(Keeping, NoRaceGetsRoundIt) {
  expect_undone("for n in {1..200}; do echo old >f$n; done", R"sh(python3 - <<'CODE'
import ctypes, os, threading
libc, path, is_over = ctypes.CDLL(None), ctypes.create_string_buffer(64), False
def swap():
    while not is_over:
        for text in (b"/dev/zero\0", target):
            ctypes.memmove(path, text, len(text))
target = b"a\0"
thread = threading.Thread(target=swap)
thread.start()
for number in range(1, 201):
    target = b"f%d\0" % number
    os.close(os.open("a", os.O_WRONLY | os.O_TRUNC))
    libc.close(libc.open(path, os.O_WRONLY | os.O_TRUNC)), libc.chmod(path, 0o600)
is_over = True
CODE)sh");
}

TEST_P(Keeping, AWorkspaceBeneathThePrivateHomeCannotBeMovedOutOfSight) {
  EXPECT_EQ(result(R"sh(mkdir -p ~/code/project; cd ~/code/project; echo old >a
    unseen 'echo note >~/note; cat ~/note; mv ~/code ~/else 2>/dev/null; echo new >a'; blastwall undo; cat a)sh"),
            "note\nold");
}

TEST_P(Keeping, AFileThatStaysOpenIsKeptAnewForEachCall) {
  EXPECT_EQ(result(R"sh(printf 0000 >rows; run=$(blastwall run start)
    cat >server.py <<'CODE'
import mmap, os, time
with open("rows", "r+b") as file:
    rows = mmap.mmap(file.fileno(), 4)
for number in range(3):
    while number > 0 and not os.path.exists(f"ask{number}"):
        time.sleep(0.01)
    rows[number] = ord("1")
time.sleep(100)
CODE
    unseen 'python3 server.py >/dev/null 2>&1 & until grep -q 1 rows; do sleep 0.01; done' --run $run
    for n in 1 2; do unseen "touch ask$n; until grep -q ^1$(printf 1%.0s $(seq $n)) rows; do sleep 0.01; done" --run $run; done
    for n in 1 2 3; do blastwall undo; cat rows; echo; done)sh"),
            "1100\n1000\n0000");
}

TEST_P(Keeping, AFifoWaitsForItsReaderAndHoldsUpNothing) {
  EXPECT_EQ(result(R"sh(unseen 'mkfifo pipe; echo through >pipe & sleep 0.1; echo meanwhile >a; cat a pipe
python3 -c "
import signal
signal.signal(signal.SIGALRM, lambda *_: exit(print(\"interrupted\")))
signal.setitimer(0, 0.1)
open(\"pipe\", \"w\")"')sh"),
            "meanwhile\nthrough\ninterrupted");
}

TEST_P(Keeping, NewFilesFollowTheProgramsUmaskOrTheFoldersList) {
  EXPECT_EQ(result(R"sh(umask 077; mkdir listed
    python3 -c 'import os, struct
os.setxattr("listed", "system.posix_acl_default", struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 5, -1, 32, 0, -1))'
    unseen 'umask 002; touch a listed/a; mkdir b; umask 227; touch c'; stat -c %a a b c listed/a)sh"),
            "664\n775\n440\n640");
}

TEST_P(Keeping, AProgramRunsAsSoonAsItIsWritten) {
  EXPECT_EQ(result(R"sh(unseen 'for n in {1..100}; do cp /bin/true t$n; ./t$n || exit; done; echo ran')sh"),
            "ran");
}

TEST_P(Keeping, PathsLongerThanTheKernelsLimitWork) {
  EXPECT_EQ(
      result(
          R"sh(unseen 'name=$(printf %0200d 0); for n in {1..25}; do mkdir $name; cd $name || exit; done; echo deep >f; chmod 600 f; cat f'
    blastwall undo; ls)sh"),
      "deep");
}

TEST_P(Keeping, ALiveRunAtItsLimitHasItsChangeRefusedWithTheCause) {
  EXPECT_THAT(
      result(
          R"sh(export BLASTWALL_HISTORY_MAX_BYTES=3M; for f in a b; do head -c 2M /dev/urandom >$f; done; tree >$OUTSIDE/start
    run=$(blastwall run start); inside 'rm a' --run $run; inside 'rm b' --run $run 2>&1 || ls
    blastwall undo; same_as $OUTSIDE/start)sh"),
      AllOf(HasSubstr("/b was refused"), HasSubstr("history_max_bytes"), testing::EndsWith("\nb")));
}

TEST_P(Keeping, TheOldestRunsHistoryMakesRoom) {
  EXPECT_EQ(
      result(
          R"sh(export BLASTWALL_HISTORY_MAX_BYTES=6M; for f in a b c; do head -c 2500K /dev/urandom >$f; done
    for f in a b c; do inside "rm $f"; done; blastwall undo; while blastwall undo; do true; done; ls | grep -v b)sh"),
      "c");
}

TEST_P(Keeping, ABuildsOwnOutputGoesBeforeAChangeIsRefused) {
  EXPECT_EQ(
      result(
          R"sh(export BLASTWALL_HISTORY_MAX_BYTES=5M; mkdir build; echo mine >build/notes; run=$(blastwall run start)
    for n in 1 2 3 4 5; do inside 'rm -f build/*; head -c 2M /dev/urandom >build/program' --run $run; done
    blastwall undo --all; ls build)sh"),
      "notes");
}

TEST_P(Keeping, OldHistoryIsDropped) {
  EXPECT_EQ(
      result(
          R"sh(inside 'touch a'; cd $BLASTWALL_STATE_DIR/history; old=$(echo */2*); mv $old ${old/\/2/\/1}; rm usage-1; cd - >/dev/null
    inside 'touch b'; blastwall undo; status blastwall undo; ls)sh"),
      "1\na");
}

TEST_P(Keeping, AVeryLargeFileThatIsChangedInPlaceIsNamed) {
  EXPECT_THAT(
      result(
          R"sh(fallocate -l 257M big; echo old >a; inside 'echo x >>big; echo new >a' 2>&1; blastwall log; blastwall undo 2>&1; cat a)sh"),
      AllOf(HasSubstr("/big was changed in place"), HasSubstr("not kept"), HasSubstr("big stays as it is"),
            testing::EndsWith("old")));
}

TEST_P(Keeping, AVeryLargeFileThatIsEmptiedComesBack) {
  EXPECT_EQ(result(R"sh(echo first >big; fallocate -l 257M big; echo last >>big
    inside 'echo x >big' 2>&1; blastwall undo; head -1 big; tail -c 5 big; stat -c %s big)sh"),
            "first\nlast\n269484037");
}

TEST_P(Keeping, WorksWithTheStateOnAnotherFileSystem) {
  EXPECT_EQ(
      result(R"sh(export BLASTWALL_STATE_DIR=$(mktemp -d -p /dev/shm); trap 'rm -rf $BLASTWALL_STATE_DIR' EXIT
    mkdir d; echo old >d/a; ln -s d/a l; mkfifo p; tree >$OUTSIDE/start; unseen 'rm -r d l p; echo new >b'; tree >$OUTSIDE/end
    blastwall undo; same_as $OUTSIDE/start; blastwall redo; same_as $OUTSIDE/end; echo held)sh"),
      "held");
}

TEST_P(Keeping, APersonsWritesAreNotChargedToTheRun) {
  EXPECT_EQ(
      result(
          R"sh(inside 'touch began; until [ -e go ]; do sleep 0.02; done; sleep 0.2; echo ran' --max-bytes-written 5M & await test -e began
    head -c 20M /dev/zero >mine; touch go; wait $!)sh"),
      "ran");
}

class KeepingOnASmallDisk : public HistorySession {};
IN_CIRCUMSTANCES(KeepingOnASmallDisk, {User::ordinary});

TEST_P(KeepingOnASmallDisk, AChangeIsRefusedWithTheCauseAndNothingIsLost) {
  EXPECT_THAT(
      result(R"sh(head -c 3M /dev/urandom >big; echo old >small; sum=$(cksum big); mkdir $OUTSIDE/small
    BLASTWALL_STATE_DIR=$OUTSIDE/small/state unshare -Urm sh -ec "mount -t tmpfs -o size=2M none $OUTSIDE/small
      blastwall exec -c 'echo lost >big; rm big; echo new >small' 2>&1; blastwall undo"
    [[ $(cksum big) == "$sum" ]]; cat small)sh"),
      AllOf(HasSubstr("/big was refused"), HasSubstr("No space left"), testing::EndsWith("old")));
}

}  // namespace
}  // namespace blastwall
