#include "workspace/history/history_session.hpp"

namespace blastwall {
namespace {

class RandomCalls : public HistorySession {};
BEHIND_EACH_WALL(RandomCalls);

// A sandbox has no capabilities, so outside root gives up its own.
const std::string kRandom = R"sh(
plain() { if [[ $EUID == 0 ]]; then setpriv --bounding-set=-all "$@"; else "$@"; fi; }
cp $OUTSIDE/random_calls.py calls.py
start() {
  chmod -Rf u+rwx t? $OUTSIDE/twin || true; rm -rf t? $OUTSIDE/twin; mkdir t{0..3}
  plain python3 calls.py $((1000 + $1)) 300 apart >/dev/null; tree >$OUTSIDE/start
}
there_and_back() {
  tree >$OUTSIDE/end
  blastwall undo "$@"; same_as $OUTSIDE/start
  blastwall redo; same_as $OUTSIDE/end
  blastwall undo "$@"; same_as $OUTSIDE/start
}
seeds=${BLASTWALL_TEST_SEEDS:-1 2 3}
)sh";

TEST_P(RandomCalls, GiveTheSameTreeAndErrorsAsOutsideAndCanBeUndone) {
  EXPECT_EQ(result(kRandom + R"sh(for seed in $seeds; do echo "seed $seed" >&2; start $seed
      mkdir $OUTSIDE/twin; cp calls.py $OUTSIDE/twin
      (cd $OUTSIDE/twin; mkdir t{0..3}; plain python3 calls.py $((1000 + seed)) 300 apart >/dev/null
       plain python3 calls.py $seed 400 apart >$OUTSIDE/results; tree | sed 1d >$OUTSIDE/tree)
      blastwall exec -- python3 calls.py $seed 400 apart | diff $OUTSIDE/results - >&2
      tree | sed 1d | diff $OUTSIDE/tree - >&2
      there_and_back
    done; echo held)sh"),
            "held");
}

TEST_P(RandomCalls, ThatRaceCanBeUndoneACallAtATimeOrAllAtOnce) {
  EXPECT_EQ(result(kRandom +
                   R"sh(for seed in $seeds; do echo "seed $seed" >&2; start $seed; run=$(blastwall run start)
      for call in 1 2 3; do
        tree >$OUTSIDE/before$call; blastwall exec --run $run -- python3 calls.py $seed$call 100 together >/dev/null
      done
      there_and_back --all; blastwall redo
      for call in 3 2 1; do blastwall undo $run --call $call || [[ $(blastwall diff $run --call $call) == "" ]]; same_as $OUTSIDE/before$call; done
      blastwall run end $run
    done; echo held)sh"),
            "held");
}

TEST_P(RandomCalls, AFilesOtherNameIsFoundInALockedFolder) {
  EXPECT_EQ(result(R"sh(mkdir d; echo one >a; chmod 444 a; ln a d/b; chmod 0 d
    for call in 'chmod 644 a' 'rm -f a'; do inside "$call"; blastwall undo; done
    chmod 700 d; stat -c '%h %a' a d/b)sh"),
            "2 444\n2 444");
}

TEST_P(RandomCalls, AFileThatWasRedoneWithOneNameGetsItsOtherBack) {
  EXPECT_EQ(
      result(
          R"sh(run=$(blastwall run start); inside 'echo one >a; ln a b' --run $run; inside 'rm b' --run $run
    blastwall undo --all; blastwall redo; blastwall undo $run --call 2; stat -c %h a b)sh"),
      "2\n2");
}

}  // namespace
}  // namespace blastwall
