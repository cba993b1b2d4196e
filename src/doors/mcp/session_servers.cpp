// What comes from the servers, and what is done when nothing does.
#include "doors/mcp/content.hpp"
#include "doors/mcp/session.hpp"
#include "engine/decisions.hpp"
#include "engine/run.hpp"
#include "engine/server.hpp"

namespace blastwall::mcp {
namespace {

using std::chrono::seconds;

/// Many a server prints a banner and then answers, so junk only shortens the patience.
constexpr seconds kPatienceAfterJunk{3};
constexpr seconds kPatienceWithProbe{8};
constexpr seconds kFloodWindow{5};
constexpr std::size_t kFlood = 20'000;
constexpr std::ptrdiff_t kMostQuestions = 256;

}  // namespace

void Session::connect(Server& server) {
  if (!server.spec.fault.empty())
    return fail_server(server,
                       concat("can't be used as ", server.spec.config, " has it: ", server.spec.fault));
  const auto locked = [session = weak_from_this(), &server](auto handler) {
    return [session, &server, handler](const auto&... details) {
      const auto self = session.lock();
      if (!self) return;
      const Lock lock{self->mutex_};
      try {
        if (server.failure.empty()) std::invoke(handler, *self, server, details...);
      } catch (const std::exception& error) {
        self->fail_server(server, concat("caused an internal error: ", error.what()));
      }
    };
  };
  const auto on_request_failed = [](Session& self, Server& its, const std::string& id,
                                    const std::string& cause) { self.fail_request(its, key_of(id), cause); };
  LinkEvents events{locked(&Session::on_text), locked(on_request_failed), locked(&Session::fail_server)};
  auto link = server.spec.url.empty() ? start_local(server.spec, setup_.handle, std::move(events))
                                      : connect_remote(server.spec, std::move(events));
  if (!link) return fail_server(server, "didn't start: " + link.error().message);
  server.link = std::move(*link);
}

void Session::on_text(Server& server, std::string_view text, const std::string& request) {
  const auto now = Clock::now();
  if (now > server.window_start + kFloodWindow) {
    server.window_start = now;
    server.messages_in_window = 0;
  }
  if (server.messages_in_window > kFlood) return fail_server(server, "floods the connection, and was ended");
  // A large message counts as many.
  const std::size_t before =
      std::exchange(server.messages_in_window, server.messages_in_window + 1 + text.size() / 8192);
  if (trim(text).empty()) return;
  auto message = Message::read(text);
  const auto related = server.pending.find(key_of(request));
  const Pending* cause = related == server.pending.end() ? nullptr : &related->second;
  if (!message) {
    const std::string complaint =
        concat("printed something that is not JSON-RPC (", message.error().message, ")");
    if (before < 10)
      log(concat("blastwall: the server \"", server.spec.label, "\" ", complaint, ": ", shorten(text, 200)));
    if (cause != nullptr) return fail_request(server, key_of(request), complaint);
    server.junk = complaint;
    for (auto& [key, pending] : server.pending) {
      if (pending.method == "subscriptions/listen") continue;
      pending.deadline = std::min(pending.deadline, now + kPatienceAfterJunk);
      pending.complaint = complaint;
    }
    return;
  }
  if (!message->is_response()) {
    return message->is_request() ? on_question(server, std::move(*message), cause)
                                 : on_notice(server, std::move(*message), cause);
  }
  // Over HTTP, a refusal may come without an id.
  if (cause != nullptr && message->fields.has("error")) message->fields.set("id", cause->id);
  if (server.pending.contains(key_of(message->id()))) server.messages_in_window = before;
  on_answer(server, std::move(*message));
}

void Session::on_answer(Server& server, Message response) {
  auto entry = server.pending.extract(key_of(response.id()));
  if (!entry) return;
  server.junk.clear();
  if (entry.mapped().method == "tools/call") charge(entry.mapped());
  const Pending& pending = entry.mapped();
  server.link->abandon(pending.id);
  if (pending.promise) return pending.promise->set_value(std::move(response));
  const Message& asked = pending.request->message;
  // The other servers' subscriptions go on.
  if (asked.method == "subscriptions/listen" && !has_one_server()) return;
  if (response.fields.has("result")) {
    auto result = response.fields.read_member("result");
    const Result<> vetted = result ? vet(server, *pending.request, *result) : tl::unexpected(result.error());
    if (!vetted) {
      return answer(pending.request,
                    failure_for(asked, concat("blastwall can't pass on the answer of the server \"",
                                              server.spec.label, "\": ", vetted.error().message)));
    }
    if (result->object("_meta").has(kSubscriptionKey))
      result->set_at({"_meta", kSubscriptionKey}, asked.id());
    response.fields.set("result", result->text());
  }
  answer(pending.request, std::move(response));
}

void Session::on_question(Server& server, Message question, const Pending* cause) {
  const auto is_its = [&](const auto& entry) { return entry.second.server == &server; };
  if (!unasked_ || has_lost_client_ || std::ranges::count_if(questions_, is_its) >= kMostQuestions)
    return void(server.link->send(
        Message::error(question.id(), kInternalError, "the client can't be asked now"), {}));
  Question asked{&server, question.id(), question.id(), std::string{question.meta().get("progressToken")}};
  if (!has_one_server()) {
    asked.id_for_client = quote(id_prefix_ + std::to_string(++last_id_));
    question.fields.set("id", asked.id_for_client);
    if (!asked.progress_token.empty())
      question.fields.set_at({"params", "_meta", "progressToken"}, asked.id_for_client);
  }
  questions_.insert_or_assign(key_of(asked.id_for_client), asked);
  tell_client(server, question, cause);
}

void Session::on_notice(Server& server, Message notice, const Pending* cause) {
  const RawObject params = notice.params();
  const std::string method = lowercase(notice.method);
  if (method == "notifications/tools/list_changed") server.is_catalog_whole = false;
  if (method == "notifications/progress") {
    const std::string token = key_of(params.get("progressToken"));
    const auto found = std::ranges::find_if(server.pending, [&](const auto& entry) {
      return !token.empty() && key_of(entry.second.progress_token) == token;
    });
    if (found != server.pending.end()) {
      found->second.deadline = deadline_for(found->second.method);
      cause = &found->second;
      notice.fields.set_at({"params", "progressToken"}, cause->request->message.meta().get("progressToken"));
    } else if (!has_one_server() || !unasked_) {
      return;  // It could be for another server's request. With one server, it may be for a task.
    }
  } else if (method == "notifications/cancelled") {
    const auto found = std::ranges::find_if(questions_, [&](const auto& entry) {
      return entry.second.server == &server && key_of(entry.second.id) == key_of(params.get("requestId"));
    });
    if (found == questions_.end()) return;
    notice.fields.set_at({"params", "requestId"}, found->second.id_for_client);
    questions_.erase(found);
  } else if (const RawObject meta = params.object("_meta"); meta.has(kSubscriptionKey)) {
    const auto found = server.pending.find(key_of(meta.get(kSubscriptionKey)));
    if (found == server.pending.end() || (!has_one_server() && method.ends_with("/acknowledged"))) return;
    cause = &found->second;
    if (cause->id != cause->request->message.id())
      notice.fields.set_at({"params", "_meta", kSubscriptionKey}, cause->request->message.id());
  }
  if (method == "notifications/resources/updated" && !has_one_server())
    notice.fields.set_at({"params", "uri"}, quote(qualified_uri(server.spec.name, params.string("uri"))));
  tell_client(server, notice, cause);
}

void Session::tell_client(const Server& server, const Message& message, const Pending* cause) {
  // Standard output doesn't say which request a question or a log line is for. A guess must not reach a
  // stranger.
  if (cause == nullptr && (message.is_request() || message.method == "notifications/message")) {
    std::size_t candidates = 0;
    for (const auto& [key, pending] : server.pending) {
      if (pending.promise || is_one_of(pending.method, {"subscriptions/listen", "initialize"})) continue;
      cause = &pending;
      ++candidates;
    }
    if (candidates > 1 && !unasked_) return;
  }
  const bool has_stream = cause != nullptr && !cause->promise && !cause->request->origin.replies->is_closed();
  if (const auto& box = has_stream ? cause->request->origin.replies : unasked_)
    box->push(message.fields.text() + "\n", message.is_request() && box->bytes() < kMostUnsent);
}

void Session::fail_request(Server& server, const std::string& key, const std::string& cause) {
  const auto entry = server.pending.extract(key);
  if (!entry) return;
  const Pending& pending = entry.mapped();
  if (server.link) server.link->abandon(pending.id);
  const std::string text = concat("blastwall: the server \"", server.spec.label, "\" ", cause);
  if (pending.promise) return pending.promise->set_value(Message::error(pending.id, kInternalError, text));
  if (pending.method != "subscriptions/listen" || has_one_server())
    answer(pending.request, failure_for(pending.request->message, text));
}

void Session::fail_server(Server& server, const std::string& cause) {
  if (!server.failure.empty()) return;
  server.failure = server.junk.empty() ? cause : concat(server.junk, ", and then ", cause);
  if (!is_closed_) log(concat("blastwall: the server \"", server.spec.label, "\" ", server.failure));
  if (server.link) server.link->close();
  std::erase_if(questions_, [&](const auto& entry) { return entry.second.server == &server; });
  while (!server.pending.empty())
    fail_request(server, std::string{server.pending.begin()->first}, server.failure);
}

Clock::time_point Session::deadline_for(std::string_view method) const {
  if (is_one_of(method, {"subscriptions/listen", "tasks/result"})) return Clock::time_point::max();
  // An older server may say nothing to it, and the client's handshake waits behind it.
  if (method == "server/discover" && !has_one_server())
    return Clock::now() + std::min<std::chrono::milliseconds>(setup_.patience, kPatienceWithProbe);
  const bool is_work = is_one_of(method, {"tools/call", "resources/read", "prompts/get"});
  return Clock::now() + (is_work ? setup_.patience_in_call : setup_.patience);
}

void Session::time_out(Server& server, Clock::time_point now) {
  // The time that a person takes to answer is not the server's.
  const bool awaits_client =
      std::ranges::any_of(questions_, [&](const auto& entry) { return entry.second.server == &server; });
  // Without a network, npx and its kind retry for minutes.
  const bool is_offline = server.spec.url.empty() && !setup_.run.policy().has_proxy();
  const char* hint =
      is_offline ? ". It has no network; if it needs one, as to download itself, give --allow-host" : "";
  std::vector<std::pair<Pending, std::string>> late;
  for (auto& [key, pending] : server.pending) {
    const bool is_call = pending.method == "tools/call";
    if (awaits_client && is_call) {
      pending.deadline = deadline_for(pending.method);
      pending.charged_until = now;
      continue;
    }
    if (is_call) charge(pending);
    if (const Decision cap =
            is_call ? engine::decide_on_waiting(setup_.run, pending.request->tool) : Decision{};
        !cap.may_proceed()) {
      late.emplace_back(pending, concat("was given up on: ", cap.detail, ". ", cap.hint));
    } else if (now > pending.deadline) {
      late.emplace_back(pending, pending.complaint.empty() ? concat("timed out on ", pending.method,
                                                                    "; --timeout allows more time", hint)
                                                           : pending.complaint + ", and no answer");
    }
  }
  for (const auto& [pending, cause] : late) {
    if (pending.method != "initialize")
      server.link->send(Message::request("", "notifications/cancelled", {{"requestId", pending.id}}), {});
    fail_request(server, key_of(pending.id), cause);
  }
}

void Session::charge(Pending& pending) {
  const auto now = Clock::now();
  const auto worked = now - std::exchange(pending.charged_until, now);
  engine::charge_server_time(setup_.run, std::chrono::duration_cast<std::chrono::microseconds>(worked));
}

void Session::tick() {
  const Lock lock{mutex_};
  const auto now = Clock::now();
  const Status status = setup_.run.status();
  for (Server& server : servers_) {
    if (status != Status::running)
      fail_server(server, "was stopped: " + run_is_over(status, setup_.run.policy().run_id).detail);
    time_out(server, now);
  }
  if (now < next_look_for_approvals_) return;
  next_look_for_approvals_ = now + seconds{1};
  announce_approvals();
}

}  // namespace blastwall::mcp
