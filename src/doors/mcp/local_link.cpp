// A server on standard input and output, behind the wall.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <future>
#include <thread>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "doors/mcp/keeper.hpp"
#include "doors/mcp/link.hpp"
#include "doors/mcp/streams.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::size_t kLongestLogLine = 2000;
constexpr std::size_t kLogBytesPerSecond = 65536;
constexpr std::size_t kLinesKept = 4;

/// Passes a server's standard error on, at a bounded rate. Returns its last lines, which the model may read.
std::string relay_log(const Fd& errors, const ServerSpec& server) {
  std::deque<std::string> last;
  std::size_t allowance = 0;
  Clock::time_point renewal;
  LineCutter{kLongestLogLine,
             [&](std::string_view line, bool) {
               if (trim(line).empty()) return;
               if (last.size() == kLinesKept) last.pop_front();
               last.emplace_back(trim(line));
               if (Clock::now() > renewal) {
                 renewal = Clock::now() + std::chrono::seconds{1};
                 allowance = kLogBytesPerSecond;
               }
               if (allowance == 0) return;
               log(server.name.empty() ? std::string{line} : concat("[", server.name, "] ", line));
               allowance -= std::min(allowance, line.size() + server.name.size() + 4);
               if (allowance == 0)
                 log(concat("blastwall: the server \"", server.label, "\" logs too much; some is dropped"));
             }}
      .read_to_end(errors.get());
  std::string text = join(Strings(last.begin(), last.end()), " | ");
  for (const auto& [name, value] : server.environment) {
    for (std::size_t at = 0; value.size() >= 6 && (at = text.find(value, at)) != std::string::npos; at += 3)
      text.replace(at, value.size(), "***");
  }
  return printable(shorten(text, 600));
}

class LocalLink final : public Link {
 public:
  LocalLink(Fd input, Fd line) : input_{Outbox::writing_to(std::move(input))}, line_{std::move(line)} {}

  bool send(const Message& message, const net::HttpHeaders&) override {
    if (input_->bytes() > kMostUnsent) return false;
    input_->push(message.fields.text() + "\n");
    return true;
  }

  void close() override {
    input_->close();
    shutdown(line_.get(), SHUT_WR);
  }

  void await_end(Clock::time_point deadline) override { has_ended_.wait_until(deadline); }

  void listen(pid_t keeper, const Fd& output, const Fd& errors, const ServerSpec& server,
              const LinkEvents& events) {
    auto last_words = std::async(std::launch::async, [&] { return relay_log(errors, server); });
    LineCutter{kLargestMessage,
               [&](std::string_view line, bool is_too_long) {
                 if (is_too_long) return events.on_end("sent a message larger than the limit of 32 MiB");
                 events.on_text(line, "");
               }}
        .read_to_end(output.get());
    close();
    std::string cause;
    LineCutter{kLargestMessage, [&](std::string_view line, bool) { cause += line; }}.read_to_end(line_.get());
    waitpid(keeper, nullptr, 0);
    const std::string words = last_words.get();
    events.on_end(
        concat(cause.empty() ? "was killed" : cause, words.empty() ? "" : "; its last words: ", words));
    end_.set_value();
  }

 private:
  std::shared_ptr<Outbox> input_;
  Fd line_;
  std::promise<void> end_;
  std::shared_future<void> has_ended_ = end_.get_future();
};

}  // namespace

Result<std::shared_ptr<Link>> start_local(const ServerSpec& server, const RunHandle& run, LinkEvents events) {
  std::string text;
  Json::to_cbor({{"run", run.id},
                 {"owner", run.is_own ? Json(getpid()) : Json()},
                 {"argv", server.argv},
                 {"cwd", server.cwd},
                 {"config", server.config},
                 {"env", server.environment}},
                text);
  BW_TRY(const Fd orders, memory_file(text));
  BW_TRY(Pipe input, make_pipe());
  BW_TRY(Pipe output, make_pipe());
  BW_TRY(Pipe errors, make_pipe());
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail(errno, "make", "a socket pair");
  Fd ours{ends[0]};
  const Fd theirs{ends[1]};
  static_assert(kKeeperLine == 4);
  BW_TRY(const pid_t keeper, spawn({.program = "/proc/self/exe",
                                    .argv = {"blastwall", std::string{kKeeperCommand}},
                                    .files = {input.reading.get(), output.writing.get(), errors.writing.get(),
                                              orders.get(), theirs.get()},
                                    .is_detached = true}));
  auto link = std::make_shared<LocalLink>(std::move(input.writing), std::move(ours));
  std::thread{&LocalLink::listen,        link,   keeper,           std::move(output.reading),
              std::move(errors.reading), server, std::move(events)}
      .detach();
  return link;
}

}  // namespace blastwall::mcp
