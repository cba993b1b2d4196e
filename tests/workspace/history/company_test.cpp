// Undo beside a person, their programs, and the run's own background processes.
#include "workspace/history/history_session.hpp"

namespace blastwall {
namespace {

class UndoInCompany : public HistorySession {};
BEHIND_EACH_WALL(UndoInCompany);

const std::string kAwait = "await() { for _ in $(seq 400); do \"$@\" && return; sleep 0.02; done; false; }\n";

TEST_P(UndoInCompany, LeavesTheGitObjectsThatThePersonsIndexNeeds) {
  EXPECT_EQ(result(R"sh(git init -q; git config user.name a; git config user.email a@example.invalid
    echo one >a; git add a; git commit -qm one; echo mine >>a
    inside 'git hash-object -w a >made'; sleep 0.02; git add a; blastwall undo
    git commit -qm two; git show HEAD:a; ls)sh"),
            "one\nmine\na");
}

TEST_P(UndoInCompany, LeavesTheGitObjectsOfACommitMadeBetweenTheCalls) {
  EXPECT_EQ(result(R"sh(git init -q; git config user.name a; git config user.email a@example.invalid
    echo mine >a; run=$(blastwall run start); inside 'git hash-object -w a >made' --run $run
    sleep 0.02; git add a; git commit -qm one; inside 'echo later >b' --run $run; blastwall undo --all
    git show HEAD:a; ls; blastwall run end $run)sh"),
            "mine\na");
}

TEST_P(UndoInCompany, RefusesAFileThatAnotherProgramHasOpenForWriting) {
  EXPECT_EQ(result(R"sh(echo old >a; exec 8>>a; inside 'echo agent >>a' 8>&-
    blastwall undo 2>&1 8>&- | grep -o 'a is open for writing'; exec 8>&-; blastwall undo; cat a)sh"),
            "a is open for writing\nold");
}

TEST_P(UndoInCompany, LeavesWhatAPersonWroteToAFileThatTheBackgroundHasOpen) {
  for (const std::string edit : {"echo person >>db", "(cat db; echo person) >new; mv new db"}) {
    EXPECT_EQ(result(R"sh(echo old | tee db >a; run=$(blastwall run start)
      inside 'sleep 60 3>>db >/dev/null 2>&1 & sleep 0.1' --run $run; inside 'echo agent >a' --run $run
      )sh" + edit + R"sh(; blastwall undo; cat a db; blastwall run end $run)sh"),
              "old\nold\nperson");
  }
}

TEST_P(UndoInCompany, RefusesACallOfARunThatIsStillRunning) {
  EXPECT_EQ(result(kAwait + R"sh(run=$(blastwall run start)
    inside 'echo 1 >b; until [ -e go ]; do sleep 0.02; done; echo 2 >c' --run $run & await test -s b
    blastwall undo 2>&1 | grep -o 'call 1 is still running'; cat b; touch go; wait
    blastwall undo; ls; blastwall run end $run)sh"),
            "call 1 is still running\n1\ngo");
}

TEST_P(UndoInCompany, DoesNotClaimWhatSomeoneElseHasTakenAway) {
  EXPECT_EQ(
      result("inside 'echo rows >journal'; rm journal; status blastwall undo; status blastwall undo --force"),
      "1\n0");
}

TEST_P(UndoInCompany, PassesOverTheLogAndTheOutputOfADevelopmentServer) {
  EXPECT_EQ(result(kAwait + R"sh(echo good >a; run=$(blastwall run start)
    inside 'while sleep 0.02; do echo tick; mkdir -p dist; date +%N >dist/page; done >dev.log 2>&1 &' --run $run
    await test -s dist/page; inside 'sleep 0.1; echo bad >a' --run $run; inside 'sleep 0.2' --run $run
    blastwall undo 2>&1 | grep -o 'undid call 2'; cat a
    lines=$(wc -l <dev.log); has_grown() { [ $(wc -l <dev.log) -gt $lines ]; }; await has_grown
    blastwall undo --all; ls; blastwall run end $run)sh"),
            "undid call 2\ngood\na");
}

TEST_P(UndoInCompany, ByForceBringsBackAMovedFileThatWasChangedAtItsNewPlace) {
  for (const std::string edit : {"echo x >>moved", "(cat moved; echo x) >new; mv new moved"}) {
    EXPECT_EQ(result("seq 400000 >data; inside 'mv data moved'; " + edit +
                     "; status blastwall undo; blastwall undo --force; ls; tail -n 2 data"),
              "1\ndata\n400000\nx");
  }
}

TEST_P(UndoInCompany, NamesAFileWhoseOtherNameLiesOutside) {
  EXPECT_EQ(result(R"sh(echo old >$OUTSIDE/store; ln $OUTSIDE/store a; inside 'echo bad >>a'
    blastwall undo 2>&1 | grep -o 'a has hard links outside'; cat a)sh"),
            "a has hard links outside\nold");
}

TEST_P(UndoInCompany, TheLogHasTheChangesOfACallWhoseBlastwallWasKilled) {
  EXPECT_EQ(result(kAwait + R"sh(echo old >b; blastwall exec -c 'echo new >a; rm b; sleep 60' & call=$!
    await test ! -e b; kill -9 $call; wait $call || true
    has_both() { [ "$(blastwall log --json | jq -c .changed)" = '["a","b"]' ]; }; await has_both; echo listed)sh"),
            "listed");
}

TEST_P(UndoInCompany, HardLinksSurviveTwoCallsThatWriteOneFileAtOnce) {
  EXPECT_EQ(result(kAwait + R"sh(echo 1 >a; ln a b; tree >$OUTSIDE/start; run=$(blastwall run start)
    inside 'echo 2 >>a; until grep -q 3 a; do sleep 0.02; done' --run $run & await grep -q 2 a
    inside 'echo 3 >>a' --run $run; wait; blastwall undo --all; same_as $OUTSIDE/start; echo same; blastwall run end $run)sh"),
            "same");
}

TEST_P(UndoInCompany, AProgramKeepsItsProcessors) {
  EXPECT_EQ(
      result(R"sh([ $(inside 'echo a >a; nproc') = $(nproc) ]; first=$(taskset -pc $$ | grep -oP ': \K\d+')
    inside "taskset -c $first sh -c 'echo b >b; nproc'")sh"),
      "1");
}

TEST_P(UndoInCompany, FollowsAFileThatMovesByALinkAndThenChangesByItsDescriptor) {
  EXPECT_EQ(result(R"sh(echo 1 >a; tree >$OUTSIDE/start
    blastwall exec -- python3 -c 'import os, time; a = os.open("a", 0); os.link("a", "b"); os.unlink("a"); time.sleep(0.1); os.fchmod(a, 0o600)'
    blastwall undo; same_as $OUTSIDE/start; echo same)sh"),
            "same");
}

TEST_P(UndoInCompany, ThreadsThatRaceForOneNameGetOnlyTheErrorsOfOutside) {
  EXPECT_EQ(result(R"sh(cat >race.py <<'END'
import errno, os, threading
errors = set()
def repeat(*steps):
    for _ in range(300):
        for step in steps:
            try: step()
            except OSError as error: errors.add(errno.errorcode[error.errno])
jobs = [(lambda: os.mkdir("d"), lambda: os.rmdir("d")), (lambda: os.mkdir("d/e"), lambda: os.rmdir("d/e")),
        (lambda: os.close(os.open("f", os.O_CREAT)), lambda: os.unlink("f")),
        (lambda: os.close(os.open("f", os.O_WRONLY)), lambda: os.link("f", "g"), lambda: os.rename("g", "f"))]
threads = [threading.Thread(target=repeat, args=job) for job in jobs * 2]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sorted(errors - {"ENOENT", "EEXIST", "ENOTEMPTY"}))
END
    blastwall exec -- python3 race.py)sh"),
            "[]");
}

}  // namespace
}  // namespace blastwall
