// A server over Streamable HTTP.
#include <charconv>
#include <future>
#include <thread>

#include "doors/mcp/link.hpp"
#include "doors/mcp/mirrored_headers.hpp"
#include "doors/mcp/streams.hpp"

namespace blastwall::mcp {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr seconds kPatienceWithNotice{10};
constexpr int kMostResumptions = 1000;

/// Where an event stream has got to.
struct Progress {
  std::string last_event;
  milliseconds retry{1000};
  bool is_answered = false;
};

class RemoteLink final : public Link, public std::enable_shared_from_this<RemoteLink> {
 public:
  RemoteLink(ServerSpec server, LinkEvents events) : server_{std::move(server)}, events_{std::move(events)} {}

  bool send(const Message& message, const net::HttpHeaders& mirrored) override {
    const std::scoped_lock lock{mutex_};
    if (queue_.size() > kMostQueued) return false;
    if (message.is_request()) open_[message.id()];
    queue_.emplace_back(message, mirrored);
    has_changed_.notify_all();
    return true;
  }

  /// In the newer generation, closing the stream is what cancels.
  void abandon(const std::string& request) override {
    const std::scoped_lock lock{mutex_};
    if (auto entry = open_.extract(request)) entry.mapped().request_stop();
  }

  void close() override {
    const std::scoped_lock lock{mutex_};
    closing_.request_stop();
    for (auto& [id, stop] : open_) stop.request_stop();
    has_changed_.notify_all();
  }

  void await_end(Clock::time_point deadline) override { has_ended_.wait_until(deadline); }

  /// Requests overlap. What has no answer is sent in its turn, so that no request overtakes it.
  void dispatch() {
    std::unique_lock lock{mutex_};
    while (true) {
      has_changed_.wait(lock, [&] { return closing_.stop_requested() || !queue_.empty(); });
      if (closing_.stop_requested()) break;
      auto [message, mirrored] = std::move(queue_.front());
      queue_.pop_front();
      const auto open = open_.find(message.id());
      if (message.is_request() && open != open_.end())
        std::thread{&RemoteLink::ask, shared_from_this(), message, std::move(mirrored),
                    open->second.get_token()}
            .detach();
      lock.unlock();
      if (!message.is_request()) tell(message);
      lock.lock();
    }
    const bool has_session = !session_.empty();
    lock.unlock();
    net::HttpRequest farewell = request_for("DELETE", "");
    farewell.deadline = Clock::now() + seconds{1};
    if (has_session) [[maybe_unused]]
      const auto reply = net::fetch(farewell);
    end_.set_value();
  }

 private:
  static constexpr std::size_t kMostQueued = 4096;

  net::HttpRequest request_for(const char* method, const std::string& own_version) {
    net::HttpRequest request{.method = method, .url = server_.url};
    request.headers = {{"Accept", "application/json, text/event-stream"}};
    std::ranges::copy(server_.headers, std::back_inserter(request.headers));
    const std::scoped_lock lock{mutex_};
    const std::string& version = own_version.empty() ? version_ : own_version;
    if (!version.empty()) request.headers.emplace_back("MCP-Protocol-Version", printable(version));
    if (!session_.empty() && own_version.empty()) request.headers.emplace_back("Mcp-Session-Id", session_);
    return request;
  }

  net::HttpRequest post_of(const Message& message) {
    const std::string version = message.version();
    net::HttpRequest request = request_for("POST", version);
    request.headers.emplace_back("Content-Type", "application/json");
    if (!version.empty())
      std::ranges::move(as_headers(mirror_of(message)), std::back_inserter(request.headers));
    request.body = message.fields.text();
    return request;
  }

  void deliver(std::string_view text, const Message& asked, Progress& progress) {
    if (trim(text).empty()) return;
    const RawObject fields = RawObject::of(text);
    progress.is_answered |= fields.has("result") || fields.has("error");
    if (asked.method == "initialize" && fields.has("result")) {
      const std::scoped_lock lock{mutex_};
      version_ = fields.object("result").string("protocolVersion");
    }
    events_.on_text(text, asked.id());
  }

  void on_event_line(std::string_view line, std::string& data, const Message& asked, Progress& progress) {
    if (line.empty()) return deliver(std::exchange(data, {}), asked, progress);
    const std::string_view field = line.substr(0, line.find(':'));
    const std::string_view value = trim(line.substr(std::min(field.size() + 1, line.size())));
    if (field == "data") data.append(value).append("\n");
    if (field == "id") progress.last_event = printable(shorten(value, 1024));
    unsigned retry = 0;
    if (field == "retry" &&
        std::from_chars(value.data(), value.data() + value.size(), retry).ec == std::errc{})
      progress.retry = milliseconds{std::clamp(retry, 10U, 60'000U)};
  }

  /// Delivers the reply's messages as they come. A failure completes "the server X".
  Result<> exchange(net::HttpRequest request, const Message& asked, Progress& progress) {
    std::string data;
    bool is_events = false;
    bool is_too_large = false;
    LineCutter lines{kLargestMessage, [&](std::string_view line, bool is_too_long) {
                       is_too_large |= is_too_long;
                       if (is_too_large) return;
                       if (is_events) return on_event_line(without_bom(line), data, asked, progress);
                       // Some servers stream their notifications as lines of JSON.
                       if (data.empty() && RawObject::of(line).has("method"))
                         return deliver(line, asked, progress);
                       data.append(line).append("\n");
                     }};
    request.on_head = [&](const net::HttpReply& reply) {
      is_events = lowercase(reply.header("content-type")).starts_with("text/event-stream");
      const std::scoped_lock lock{mutex_};
      if (asked.method == "initialize") session_ = printable(reply.header("mcp-session-id"));
      return true;
    };
    request.on_body = [&](std::string_view part) {
      lines.feed(part);
      is_too_large |= data.size() > kLargestMessage;
      return !is_too_large && !progress.is_answered;
    };
    const auto reply = net::fetch(request);
    if (progress.is_answered) return {};
    if (is_too_large) return fail("sent a message larger than the limit of 32 MiB");
    if (!reply) return fail("can't be reached: " + reply.error().message);
    lines.finish();
    const bool is_success = reply->status / 100 == 2;
    if (is_success || (asked.is_request() && RawObject::of(data).object("error").has("code") &&
                       reply->status != 401 && reply->status != 403))
      deliver(data, asked, progress);
    if (is_success || progress.is_answered) return {};
    const char* remedy =
        reply->status == 401 || reply->status == 403 ? "; give it a token in the config's headers" : "";
    return fail(concat("answered with HTTP status ", std::to_string(reply->status), remedy),
                HttpStatus{reply->status});
  }

  /// False if it was stopped meanwhile.
  bool pause(milliseconds time, const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    has_changed_.wait_for(lock, time, [&] { return stop.stop_requested(); });
    return !stop.stop_requested();
  }

  Result<> resume(const Message& asked, Progress& progress, const std::stop_token& stop) {
    net::HttpRequest request = request_for("GET", "");
    if (!progress.last_event.empty()) request.headers.emplace_back("Last-Event-ID", progress.last_event);
    request.stop = stop;
    return exchange(std::move(request), asked, progress);
  }

  void ask(const Message& message, const net::HttpHeaders& mirrored, const std::stop_token& stop) {
    net::HttpRequest request = post_of(message);
    std::ranges::copy(mirrored, std::back_inserter(request.headers));
    request.stop = stop;
    Progress progress;
    Result<> done = exchange(std::move(request), message, progress);
    const bool can_resume = !progress.last_event.empty() && message.version().empty();
    for (int count = 0; done && can_resume && !progress.is_answered && count < kMostResumptions &&
                        pause(progress.retry, stop);
         ++count)
      done = resume(message, progress, stop);
    if (!stop.stop_requested())
      events_.on_request_failed(message.id(),
                                done ? "ended its reply without an answer" : done.error().message);
  }

  void tell(const Message& message) {
    // Such a server has seen the stream close, and knows no session.
    if (message.method == "notifications/cancelled" && !has_shaken_hands_) return;
    net::HttpRequest request = post_of(message);
    request.deadline = Clock::now() + kPatienceWithNotice;
    request.stop = closing_.get_token();
    [[maybe_unused]] const auto reply = net::fetch(request);
    if (message.method == "notifications/initialized" && !std::exchange(has_shaken_hands_, true))
      std::thread{&RemoteLink::listen, shared_from_this()}.detach();
  }

  /// The stream for what a server sends unasked. One that offers none says so with a status.
  void listen() {
    Progress progress;
    do {
      progress.is_answered = false;
      const Result<> done = resume({}, progress, closing_.get_token());
      if (!done && done.error().http_status() / 100 == 4) return;
    } while (pause(std::max(progress.retry, milliseconds{500}), closing_.get_token()));
  }

  const ServerSpec server_;
  const LinkEvents events_;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::deque<std::pair<Message, net::HttpHeaders>> queue_;
  std::map<std::string, std::stop_source> open_;
  std::stop_source closing_;
  std::string session_;
  std::string version_;
  bool has_shaken_hands_ = false;
  std::promise<void> end_;
  std::shared_future<void> has_ended_ = end_.get_future();
};

}  // namespace

std::shared_ptr<Link> connect_remote(const ServerSpec& server, LinkEvents events) {
  auto link = std::make_shared<RemoteLink>(server, std::move(events));
  std::thread{&RemoteLink::dispatch, link}.detach();
  return link;
}

}  // namespace blastwall::mcp
