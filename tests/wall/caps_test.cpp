#include "support/session.hpp"

namespace blastwall {
namespace {

// Every load here ends by itself, so a cap that fails costs little.
class Caps : public WalledSession {
 protected:
  /// The load must finish with the caps switched off, and be stopped by `rule` with them on.
  void expect_stopped(const std::string& load, const std::string& option, const std::string& rule,
                      int status = 126) {
    const std::string call =
        "rm -rf ./*; unseen \"$(cat <<'END'\n" + load + "\necho finished\nEND\n)\" " + option;
    const Ran ran = run(call);
    EXPECT_EQ(ran.status, status) << load << "\n" << ran.err;
    EXPECT_EQ(ran.out, "") << load;
    EXPECT_EQ(output("blastwall audit --json | tail -1 | field metadata_json.rule"), rule);
    EXPECT_EQ(output("export BLASTWALL_CAPS_ENABLED=false; " + call), "finished") << load;
  }
  static std::string python(const std::string& code) {
    return "python3 - <<'PY'\nimport mmap, os, signal, time\n" + code + "\nPY";
  }
};

TEST_P(Caps, TimeStopsAProgramThatIgnoresSignals) {
  expect_stopped("trap '' TERM; sleep 1.5", "--max-exec-seconds 0.2", "cap.exec_seconds", 124);
}

TEST_P(Caps, HoldForAProgramThatHasSlept) {
  EXPECT_EQ(
      output(
          "blastwall exec --max-exec-seconds 1.4 -- sleep 2.5; echo $?\n"
          "unseen 'sleep 1.2; head -c 200M /dev/zero >f; sleep 1; echo finished' --max-bytes-written 100M\n"
          "echo $?"),
      "124\n126");
}

TEST_P(Caps, TimeHoldsWhileTheSupervisorIsStopped) {
  EXPECT_EQ(
      output(
          "blastwall exec --max-exec-seconds 4 -c 'exec 5>lock; flock 5; touch started; sleep 30' & job=$!\n"
          "await test -e started; kill -STOP $job; await flock -n lock true; kill -CONT $job; wait $job; "
          "echo $?"),
      "124");
}

TEST_P(Caps, TimeIsSharedByTheCallsOfARun) {
  EXPECT_EQ(
      output(
          "id=$(blastwall run start --max-exec-seconds 1); blastwall exec --run $id -- sleep 0.5; echo $?\n"
          "blastwall exec --run $id -- sleep 0.8; echo $?; blastwall exec --run $id -- true; echo $?"),
      "0\n124\n126");
}

TEST_P(Caps, BytesStopWritesOfEveryKind) {
  const auto expect = [&](const std::string& load) {
    expect_stopped(load + "\nsleep 1", "--max-bytes-written 4M", "cap.bytes_written");
  };
  expect("for i in {1..12}; do head -c 1M /dev/zero >f$i; done");
  expect("head -c 12M /dev/zero >${TMPDIR:-/tmp}/f");
  expect("for i in {1..12}; do fallocate -l 2M f$i; done");
  expect(python(
      "f = open('f', 'w+b'); f.truncate(12 << 20); mmap.mmap(f.fileno(), 0).write(b'x' * (12 << 20))"));
  expect(
      python("signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor n in range(60):\n"
             "    if os.fork() == 0: open(f'f{n}', 'wb', 0).write(b'x' * 400000); os._exit(0)"));
}

TEST_P(Caps, BytesCountOutputToAFileButNotToAPipe) {
  const std::string call = "blastwall exec --max-bytes-written 1M -- head -c 8M /dev/zero";
  EXPECT_EQ(output("set -o pipefail; " + call + " | wc -c"), "8388608");
  EXPECT_EQ(run(call + " >$OUTSIDE/f").status, 126);
}

TEST_P(Caps, OneAllocationCannotPassTheCap) {
  EXPECT_EQ(output("unseen 'fallocate -l 1M small; fallocate -l 64M large; true' --max-bytes-written 8M; "
                   "stat -c %s small large"),
            "1048576\n0");
}

TEST_P(Caps, UsageIsAccounted) {
  EXPECT_EQ(
      output("id=$(blastwall run start); blastwall exec --run $id -c 'head -c 3M /dev/zero >f; sleep 0.2'\n"
             "blastwall run show $id --json | jq '.usage | .tool_calls == 1 and .exec_seconds >= 0.2 and\n"
             "  .bytes_written >= 3145728 and .bytes_written < 6000000'"),
      "true");
}

TEST_P(Caps, MemoryStopsHoardsOfEveryKind) {
  const auto expect = [&](const std::string& load) {
    expect_stopped(load, "--max-memory 64M", "cap.memory");
  };
  expect(python("held = b'x' * (160 << 20); time.sleep(1)"));
  expect(python("os.fork(); os.fork(); held = b'x' * (40 << 20); time.sleep(1)"));
  expect(
      python("f = os.memfd_create('m')\nfor _ in range(160): os.write(f, b'x' * (1 << 20))\ntime.sleep(1)"));
}

TEST_P(Caps, WhatTheHostFreesHidesNoHoard) {
  const std::string script = R"sh(rm -f held started freed; echo 'import os, sys, time
def wait_for(name):
    while not os.path.exists(name): time.sleep(0.01)
inside = sys.argv[1] == "inside"
if inside: open("started", "w"); wait_for("freed")
f = os.memfd_create("m")
for _ in range(160): os.write(f, b"x" * (1 << 20))
if inside: time.sleep(2)
else: open("held", "w"); wait_for("started"); os.close(f); open("freed", "w")' >hoard.py
    timeout 30 python3 hoard.py outside & await test -e held
    blastwall exec --max-memory $cap -- python3 hoard.py inside 2>/dev/null; echo $?; wait)sh";
  EXPECT_EQ(output("cap=1G; " + script), "0");
  EXPECT_EQ(output("cap=64M; " + script), "126");
}

TEST_P(Caps, SharedMemoryIsCountedOnce) {
  EXPECT_EQ(
      output(
          "blastwall exec --max-memory 100M -- python3 -c "
          "'import os, time; held = b\"x\" * (40 << 20); os.fork(); os.fork(); os.fork(); time.sleep(0.3)'"),
      "");
}

constexpr const char* kForks = R"sh(
echo 'import os, time
made = 0
try:
    while made < 60:
        if os.fork() == 0: time.sleep(1); os._exit(0)
        made += 1
except OSError: pass
time.sleep(0.5); print(made)' >forks.py
)sh";

TEST_P(Caps, ProcessesAreLimitedExactly) {
  if (output("blastwall doctor --json | jq -r 'select(.name == \"process cap\").state'") != "ok") {
    GTEST_SKIP() << "this host can't map owners, so root's cap is sampled";
  }
  EXPECT_EQ(
      output(std::string{kForks} +
             "blastwall exec --max-processes 10 -- python3 forks.py; blastwall exec -- python3 forks.py"),
      "9\n60");
}

TEST_P(Caps, ProcessesAreSampledForARootThatCannotMapOwners) {
  if (!is_root()) GTEST_SKIP() << "only root is exempt from the kernel's limit";
  const Ran ran = run(std::string{kForks} +
                      "setpriv --bounding-set -sys_admin bash -c 'blastwall doctor | grep weakened\n"
                      "blastwall exec --max-processes 10 -- python3 forks.py'");
  EXPECT_EQ(ran.status, 126) << ran.err;
  EXPECT_THAT(ran.out, testing::HasSubstr("process cap"));
  EXPECT_THAT(ran.err, testing::HasSubstr("cap.processes"));
}

BEHIND_EACH_WALL(Caps);

}  // namespace
}  // namespace blastwall
