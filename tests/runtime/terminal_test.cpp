#include <poll.h>
#include <pty.h>
#include <sys/wait.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

/// An interactive bash on a terminal of the test's own.
class Terminal : public WalledSession {
 protected:
  void SetUp() override {
    WalledSession::SetUp();
    if (IsSkipped()) return;
    int master = -1;
    winsize size{.ws_row = 31, .ws_col = 97};
    shell_ = forkpty(&master, nullptr, nullptr, &size);
    if (shell_ == 0) become("PS1='ready> ' exec bash --norc --noediting -i");
    master_ = Fd{master};
    ASSERT_TRUE(shows("ready> "));
  }

  void TearDown() override {
    master_.reset();
    if (shell_ > 0) waitpid(shell_, nullptr, 0);
    WalledSession::TearDown();
  }

  void type(const std::string& keys) { ASSERT_TRUE(write_all(master_.get(), keys)); }
  void resize(winsize size) { ioctl(master_.get(), TIOCSWINSZ, &size); }

  /// Waits for the text, and forgets the screen up to it.
  testing::AssertionResult shows(const std::string& text) {
    const auto deadline = Clock::now() + std::chrono::seconds{15};
    while (screen_.find(text) == std::string::npos) {
      pollfd output{master_.get(), POLLIN, 0};
      std::array<char, 4096> buffer{};
      const ssize_t size = poll(&output, 1, 100) > 0 ? read(master_.get(), buffer.data(), buffer.size()) : 0;
      if (size < 0 || Clock::now() > deadline)
        return testing::AssertionFailure() << "no " << text << " in " << screen_;
      screen_.append(buffer.data(), static_cast<std::size_t>(size));
    }
    screen_.erase(0, screen_.find(text) + text.size());
    return testing::AssertionSuccess();
  }

 private:
  pid_t shell_ = 0;
  Fd master_;
  std::string screen_;
};

// The commands compute what they print, so that their echo can't be taken for it.

TEST_P(Terminal, HasTheUsersSizeAndFollowsIt) {
  type("blastwall exec -c 'trap \"stty size; exit\" WINCH; stty size </dev/tty; sleep 20 & wait'\n");
  ASSERT_TRUE(shows("31 97\r\n"));
  resize({.ws_row = 40, .ws_col = 120});
  EXPECT_TRUE(shows("40 120\r\n"));
}

TEST_P(Terminal, PassesKeysAndRestoresItsModes) {
  type(
      "before=$(stty -g); blastwall exec -c 'echo $((1+1))go; tr a-z A-Z; stty raw'; [ $before = $(stty -g) "
      "] && echo $((2+2))same\n");
  ASSERT_TRUE(shows("2go"));
  type("abc\n\x04");
  EXPECT_TRUE(shows("ABC"));
  EXPECT_TRUE(shows("4same"));
}

TEST_P(Terminal, CtrlCInterruptsTheProgramAndItsCaller) {
  type(
      "sh -c 'trap \"echo \\$((3+3))caller\" INT; blastwall exec -- sh -c \"echo \\$((1+1))go; exec sleep "
      "20\"; echo status=$?'\n");
  ASSERT_TRUE(shows("2go"));
  type("\x03");
  EXPECT_TRUE(shows("6caller"));
  EXPECT_TRUE(shows("status=130"));
}

TEST_P(Terminal, CtrlCEndsTheCallersLoop) {
  type("for i in 1 2; do blastwall exec -c 'echo $((1+1))go; exec sleep 20'; touch went-on; done\n");
  ASSERT_TRUE(shows("2go"));
  type("\x03");
  ASSERT_TRUE(shows("ready> "));
  EXPECT_EQ(output("ls"), "");
}

TEST_P(Terminal, ARunsCallHasOneAndItsBackgroundOutlivesIt) {
  type(
      "id=$(blastwall run start); blastwall exec --run $id -c 'stty size; read -r word; "
      "(until [ -e go ]; do sleep 0.02; echo noise || exit; done; echo $word >out) &'\n");
  ASSERT_TRUE(shows("31 97"));
  type("alive\n");
  ASSERT_TRUE(shows("ready> "));
  EXPECT_EQ(output("sleep 0.1; touch go; await test -s out; cat out"), "alive");
}

TEST_P(Terminal, CtrlZSuspendsAndFgResumes) {
  type("blastwall exec -c 'echo $((1+1))go; read -r line; echo got-$line'\n");
  ASSERT_TRUE(shows("2go"));
  type("\x1a");
  ASSERT_TRUE(shows("Stopped"));
  ASSERT_TRUE(shows("ready> "));
  type("fg\n");
  ASSERT_TRUE(shows("got-$line'"));
  type("back\n");
  EXPECT_TRUE(shows("got-back"));
}

TEST_P(Terminal, ABackgroundJobStopsWhenItWantsAKey) {
  type("set -b; blastwall exec -c 'echo $((1+1))go; read -r line; echo got-$line' &\n");
  ASSERT_TRUE(shows("2go"));
  ASSERT_TRUE(shows("Stopped"));
  ASSERT_TRUE(shows("got-$line'"));
  type("fg\n");
  ASSERT_TRUE(shows("got-$line'"));
  type("back\n");
  EXPECT_TRUE(shows("got-back"));
}

TEST_P(Terminal, APipelineKeepsItsKeysUntilTheProgramAsks) {
  type(
      "blastwall exec -c 'echo go; until [ -e done ]; do sleep 0.05; done; read -r line; echo inner-$line "
      ">&2' | "
      "{ read -r _; echo $((1+1))go; read -r line </dev/tty; echo outer-$line; touch done; cat; }\n");
  ASSERT_TRUE(shows("2go"));
  type("one\n");
  ASSERT_TRUE(shows("outer-one"));
  type("two\n");
  EXPECT_TRUE(shows("inner-two"));
}

TEST_P(Terminal, AShellInsideHasJobControl) {
  type("blastwall exec -- env PS1=inner$((1+1)) bash --norc -i\n");
  ASSERT_TRUE(shows("inner2"));
  type("sh -c 'echo $((2+2))go; exec sleep 20'\n");
  ASSERT_TRUE(shows("4go"));
  type("\x1a");
  EXPECT_TRUE(shows("Stopped"));
  EXPECT_TRUE(shows("inner2"));
}

TEST_P(Terminal, TheProgramCannotTypeIntoIt) {
  scratch.write("ws/t.py",
                "import fcntl, termios\ntry:\n    for c in b'echo $((5+5))typed\\n': fcntl.ioctl(0, "
                "termios.TIOCSTI, bytes([c]))\n"
                "    print('result: done')\nexcept OSError: print('result: refused')\n");
  type("blastwall exec -- python3 t.py\n");
  EXPECT_TRUE(shows("result: refused"));
  ASSERT_TRUE(shows("ready> "));
  if (!is_root() && read_file("/proc/sys/dev/tty/legacy_tiocsti", 9) == "0\n") {
    GTEST_SKIP() << "this kernel forbids it anyway, so there is no control";
  }
  type("BLASTWALL_ENABLED=false blastwall exec -- python3 t.py\n");
  EXPECT_TRUE(shows("10typed"));
}

BEHIND_EACH_WALL(Terminal);

}  // namespace
}  // namespace blastwall
