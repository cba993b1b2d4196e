// A server on standard input and output, behind the wall.

#include <future>
#include <thread>

#include "base/files.hpp"
#include "base/process.hpp"
#include "doors/mcp/link.hpp"
#include "doors/mcp/streams.hpp"
#include "service/helper.hpp"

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

/// Completes "the server X".
std::string account_of(const std::optional<service::HelperReport>& report) {
  if (!report) return "was killed";
  if (!report->failure.empty()) return "didn't start: " + report->failure;
  constexpr int kSignalBase = 128;
  const Outcome& outcome = report->outcome;
  std::string text = concat("was stopped: ", outcome.decision.detail);
  if (outcome.kind == Outcome::Kind::exited)
    text = concat("exited with status ", std::to_string(outcome.exit_code));
  if (outcome.kind == Outcome::Kind::signalled)
    text = concat("was killed by signal ", std::to_string(outcome.exit_code - kSignalBase));
  if (outcome.kind == Outcome::Kind::not_started) text = "didn't start";
  for (const std::string& note : outcome.notes) text += concat("; ", note);
  return text;
}

class LocalLink final : public Link {
 public:
  LocalLink(Fd input, service::Helper helper)
      : input_{Outbox::writing_to(std::move(input))}, helper_{std::move(helper)} {}

  bool send(const Message& message, const net::HttpHeaders&) override {
    if (input_->bytes() > kMostUnsent) return false;
    input_->push(message.fields.text() + "\n");
    return true;
  }

  void close() override {
    input_->close();
    helper_.dismiss_server();
  }

  void await_end(Clock::time_point deadline) override { has_ended_.wait_until(deadline); }

  void listen(const Fd& output, const Fd& errors, const ServerSpec& server, const LinkEvents& events) {
    auto last_words = std::async(std::launch::async, [&] { return relay_log(errors, server); });
    LineCutter{kLargestMessage,
               [&](std::string_view line, bool is_too_long) {
                 if (is_too_long) return events.on_end("sent a message larger than the limit of 32 MiB");
                 events.on_text(line, "");
               }}
        .read_to_end(output.get());
    close();
    const std::string cause = account_of(helper_.finish());
    const std::string words = last_words.get();
    events.on_end(concat(cause, words.empty() ? "" : "; its last words: ", words));
    end_.set_value();
  }

 private:
  std::shared_ptr<Outbox> input_;
  service::Helper helper_;
  std::promise<void> end_;
  std::shared_future<void> has_ended_ = end_.get_future();
};

}  // namespace

Result<std::shared_ptr<Link>> start_local(const ServerSpec& server, const RunHandle& run, LinkEvents events) {
  BW_TRY(Pipe input, make_pipe());
  BW_TRY(Pipe output, make_pipe());
  BW_TRY(Pipe errors, make_pipe());
  BW_TRY(service::Helper helper,
         service::Helper::start({.kind = service::HelperTask::Kind::server,
                                 .run_id = run.id,
                                 .program = server.argv,
                                 .cwd = server.cwd,
                                 .variables = server.environment,
                                 .config = server.config,
                                 .ends_run = run.is_own},
                                {input.reading.get(), output.writing.get(), errors.writing.get()}));
  auto link = std::make_shared<LocalLink>(std::move(input.writing), std::move(helper));
  std::thread{&LocalLink::listen,        link,   std::move(output.reading),
              std::move(errors.reading), server, std::move(events)}
      .detach();
  return link;
}

}  // namespace blastwall::mcp
