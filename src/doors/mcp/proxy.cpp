#include "doors/mcp/proxy.hpp"

#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/hash.hpp"
#include "base/oversize.hpp"
#include "doors/mcp/http_front.hpp"
#include "engine/run.hpp"
#include "engine/server.hpp"
#include "policy/settings.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::chrono::seconds kPatienceAtTheEnd{3};
constexpr const char* kTokenVariable = "BLASTWALL_MCP_TOKEN";
/// Wakes the main thread. By default it is ignored.
constexpr int kWakeUp = SIGURG;

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, kWakeUp}) sigaddset(&signals, signal);
  return signals;
}

/// Waits a moment. False if the process is told to end.
bool may_go_on(std::chrono::milliseconds moment = std::chrono::milliseconds{50}) {
  const sigset_t signals = awaited_signals();
  const timespec patience{0, std::chrono::nanoseconds{moment}.count()};
  const int signal = sigtimedwait(&signals, nullptr, &patience);
  return signal < 0 || signal == kWakeUp;
}

bool has_reader(int output) {
  pollfd state{output, 0, 0};
  return poll(&state, 1, 0) <= 0;
}

/// Threads that wait for input can't be joined, so nothing is unwound.
[[noreturn]] void leave(const Setup& setup, int status) {
  if (const Result<> ended = setup.handle.is_own ? setup.run.end() : Result<>{}; !ended)
    log("blastwall: " + ended.error().message);
  finish_log();
  _exit(status);
}

[[noreturn]] void serve_standard_streams(const Setup& setup) {
  const auto output = Outbox::writing_to(Fd{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)});
  const auto session = Session::start(setup, output);
  std::atomic<bool> has_input = true;
  std::atomic<bool> is_endless = false;
  const auto on_line = [&](std::string_view line, bool is_too_long) {
    if (trim(line).empty()) return;
    // A client that doesn't read gets no more answers to leave unread.
    while (output->bytes() > kMostUnsent && !output->is_closed())
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    auto message = is_too_long ? fail("it is larger than the limit of 32 MiB", RpcCode{kInvalidRequest})
                               : Message::read(line);
    if (!message) return output->push(refusal_of(line, message.error()).fields.text() + "\n");
    session->receive(std::move(*message), {output});
  };
  std::thread{[&] {
    is_endless = !LineCutter{kLargestMessage, on_line}.read_to_end(STDIN_FILENO, kMostSkippedBytes);
    if (is_endless) log(concat("blastwall: ", kEndlessLine));
    session->lose_client();
    has_input = false;
    kill(getpid(), kWakeUp);
  }}.detach();
  // What a script has piped in is still answered.
  while ((has_input || (session->is_busy() && has_reader(STDOUT_FILENO))) && !output->is_closed() &&
         may_go_on(std::chrono::milliseconds{has_input ? 50 : 5}))
    session->tick();
  const int status = is_endless ? 2 : int{session->failed_servers() > 0};
  session->close();
  const auto deadline = Clock::now() + kPatienceAtTheEnd;
  session->await_end(deadline);
  output->finish(deadline);
  leave(setup, status);
}

Result<net::HttpServerOptions> options_for(const std::string& place) {
  BW_TRY(net::HttpServerOptions options, net::options_to_listen_at(place));
  options.max_body_bytes = kLargestMessage;
  const std::string token = variable(kTokenVariable);
  const bool is_private =
      options.address.is_loopback() && !is_one_of(options.address.text(), {"0.0.0.0", "::"});
  if (token.empty() && is_private) return options;
  if (token.empty())
    return fail(concat("anyone who can reach ", place, " could use the servers; set ", kTokenVariable,
                       ", or listen on the loopback"));
  if (!is_private) options.hosts = {"*"};
  options.admit = [hash = sha256_hex(token)](const net::Head& head) -> Result<> {
    // Hashes are compared, so the time that it takes says nothing of the token.
    const std::string_view given = head.value("authorization");
    if (lowercase(given.substr(0, 7)) == "bearer " && sha256_hex(trim(given.substr(7))) == hash) return {};
    return fail(concat("send Authorization: Bearer and the value of ", kTokenVariable), HttpStatus{401});
  };
  return options;
}

/// Returns only if it can't listen.
Result<> serve_http(const Setup& setup, net::HttpServerOptions options) {
  HttpFront front{setup};
  BW_TRY(const auto server,
         net::HttpServer::start(std::move(options), [&](net::Exchange& exchange) { front.serve(exchange); }));
  log(concat("blastwall: listening at http://", server->endpoint().text(), "/mcp"));
  while (may_go_on()) front.tick();
  front.close(Clock::now() + kPatienceAtTheEnd);
  leave(setup, 0);
}

Result<> serve(const Setup& setup, const std::optional<net::HttpServerOptions>& http) {
  BW_CHECK(engine::check_may_host(setup.run));
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = awaited_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const std::string& notice : setup.run.notices()) log("blastwall: " + notice);
  if (!http) serve_standard_streams(setup);
  return serve_http(setup, *http);
}

Result<> start(const ProxyOptions& options) {
  std::optional<net::HttpServerOptions> http;
  if (options.listen) {
    BW_TRY(http, options_for(*options.listen));
  }
  BW_TRY(const auto run, options.run ? engine::Run::open(*options.run) : engine::Run::start(options.policy));
  Setup setup{*run, {run->policy().run_id, !options.run}, options.servers};
  if (options.patience) setup.patience = setup.patience_in_call = *options.patience;
  Result<> served = serve(setup, http);
  if (setup.handle.is_own) BW_CHECK(run->end());
  return served;
}

}  // namespace

Failure run_proxy(const ProxyOptions& options) { return start(options).error(); }

}  // namespace blastwall::mcp
