#include "doors/mcp/keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "doors/mcp/message.hpp"
#include "engine/execute.hpp"
#include "engine/run.hpp"

namespace blastwall::mcp {
namespace {

// The protocol's way to end a server: the end of its input, then SIGTERM, then SIGKILL.
constexpr std::chrono::milliseconds kBeforeTerm{500};
constexpr std::chrono::milliseconds kBeforeKill{1500};

std::string account_of(const Outcome& outcome) {
  constexpr int kSignalBase = 128;
  std::string text = concat("was stopped: ", outcome.decision.detail);
  if (outcome.kind == Outcome::Kind::exited)
    text = concat("exited with status ", std::to_string(outcome.exit_code));
  if (outcome.kind == Outcome::Kind::signalled)
    text = concat("was killed by signal ", std::to_string(outcome.exit_code - kSignalBase));
  if (outcome.kind == Outcome::Kind::not_started) text = "didn't start";
  for (const std::string& note : outcome.notes) text += concat("; ", note);
  return text;
}

Result<std::string> keep() {
  BW_TRY(const std::string text, read_all(Fd{kKeeperOrders}, "the proxy's orders", kLargestMessage));
  const Json orders = Json::from_cbor(text);
  BW_TRY(const auto engine, engine::Run::open(orders.at("run")));
  engine::Server program;
  for (const auto& [name, value] : orders.at("env").items()) {
    setenv(name.c_str(), value.get_ref<const std::string&>().c_str(), 1);
    program.variables.push_back(name);
  }
  const auto end_orphaned_run = [&] {
    if (orders.at("owner").is_number() && orders.at("owner") != getppid()) [[maybe_unused]]
      const auto ended = engine->end();
  };
  program.config = orders.at("config");
  program.tell = [](const std::string& note) {
    [[maybe_unused]] const auto written =
        write_all(STDERR_FILENO, concat("blastwall: ", printable(note), "\n"));
  };
  std::optional<Clock::time_point> dismissed_at;
  bool has_sent_term = false;
  program.meanwhile = [&] {
    pollfd line{kKeeperLine, POLLIN, 0};
    if (!dismissed_at && poll(&line, 1, 0) > 0) dismissed_at = Clock::now();
    if (!dismissed_at || Clock::now() < *dismissed_at + kBeforeTerm) return;
    if (!std::exchange(has_sent_term, true)) kill(getpid(), SIGTERM);
    if (Clock::now() < *dismissed_at + kBeforeKill) return;
    end_orphaned_run();
    _exit(1);  // A sandbox doesn't outlive the process that stands in for it.
  };
  BW_TRY(const Outcome outcome, engine::execute(*engine, {.program = orders.at("argv").get<Strings>(),
                                                          .cwd = orders.at("cwd"),
                                                          .server = program}));
  end_orphaned_run();
  return account_of(outcome);
}

}  // namespace

int keep_server() {
  if (fcntl(kKeeperLine, F_SETFD, FD_CLOEXEC) != 0) return engine::kOwnFailureStatus;
  prctl(PR_SET_NAME, "blastwall-mcp");
  Result<std::string> account;
  try {
    account = keep();
  } catch (const std::exception& error) {
    account = fail(concat("internal error: ", error.what()));
  }
  signal(SIGPIPE, SIG_IGN);
  return write_all(kKeeperLine, account ? *account : "didn't start: " + account.error().message) ? 0 : 1;
}

}  // namespace blastwall::mcp
