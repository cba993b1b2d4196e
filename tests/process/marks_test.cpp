#include "process/marks.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/child.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using Role = ProcessMarks::Role;

Child sleeper() {
  return Child::clone(0, [] { sleep(60); }).value();
}

/// The CLD_ code of its next change, or 0 if it need not be waited for and there is none.
int next_change(const Child& child, int options) {
  siginfo_t change{};
  waitid(P_PID, child.pid(), &change, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | __WALL | options);
  return change.si_code;
}

TEST(ProcessMarks, KillJustTheSandboxesThatAreMarkedNow) {
  const Scratch scratch;
  const ProcessMarks marks{scratch.write("run", "")};
  const ProcessMarks others{scratch.write("other", "")};
  const std::array children{sleeper(), sleeper(), sleeper(), sleeper()};
  const std::array held{marks.mark(children[0].pid(), Role::pid_namespace),
                        marks.mark(children[1].pid(), Role::subreaper),
                        others.mark(children[2].pid(), Role::pid_namespace)};
  static_cast<void>(marks.mark(children[3].pid(), Role::pid_namespace));
  EXPECT_TRUE(marks.force_end(Clock::now()));
  for (const std::size_t index : {0, 1}) {
    children.at(index).wait();
    EXPECT_EQ(next_change(children.at(index), 0), CLD_KILLED);
  }
  for (const std::size_t index : {2, 3}) EXPECT_EQ(next_change(children.at(index), WNOHANG), 0);
}

TEST(ProcessMarks, ContinueAStoppedHelperAndKillOneThatIsStoppedAgain) {
  const Scratch scratch;
  const ProcessMarks marks{scratch.write("run", "")};
  const Child helper = sleeper();
  const auto mark = marks.mark(helper.pid(), Role::helper);
  const auto stop = [&] {
    helper.signal(SIGSTOP);
    siginfo_t change{};
    waitid(P_PID, helper.pid(), &change, WSTOPPED | __WALL);
  };
  stop();
  marks.force_end(Clock::now());
  EXPECT_EQ(next_change(helper, 0), CLD_CONTINUED);
  stop();
  marks.force_end(Clock::now() - std::chrono::seconds{2});
  helper.wait();
  EXPECT_EQ(next_change(helper, 0), CLD_KILLED);
}

}  // namespace
}  // namespace blastwall
