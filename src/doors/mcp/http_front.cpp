#include "doors/mcp/http_front.hpp"

#include "base/hash.hpp"
#include "doors/mcp/mirrored_headers.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::size_t kMostSessions = 32;
constexpr std::size_t kMostResumable = 64;
constexpr std::chrono::hours kLongestIdle{1};
constexpr std::chrono::milliseconds kBetweenLooks{100};
constexpr std::chrono::seconds kBetweenSignsOfLife{15};
constexpr std::string_view kFirstStatelessVersion = "2026-07-28";
constexpr const char* kSessionHeader = "Mcp-Session-Id";

bool has_handshake(std::string_view version) {
  return is_one_of(version, {"", "2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"});
}

void reply(net::Exchange& exchange, int status, const Message& message) {
  exchange.reply(status, {{"Content-Type", "application/json"}}, message.fields.text());
}

int stateless_status_of(const RawObject& response) {
  const RawObject error = response.object("error");
  if (error.get("code") == "-32601") return 404;
  return is_one_of(error.get("code"), {"-32020", "-32021", "-32022"}) ? 400 : 200;
}

enum class Style { events, events_or_status, json };

/// Sends what arrives until the box is closed. False if the client left first.
bool relay(net::Exchange& exchange, Outbox& box, Style style, std::vector<net::Field> fields) {
  const auto begin = [&] {
    fields.insert(fields.end(), {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}});
    exchange.begin(200, fields);
  };
  if (style == Style::events && !exchange.has_begun()) begin();
  for (auto last_sent = Clock::now(); !box.is_done();) {
    if (exchange.has_client_left()) return false;
    const auto line = box.pop(Clock::now() + kBetweenLooks);
    if (line && exchange.has_client_left()) {
      box.put_back(*line);
      return false;
    }
    if (line && !exchange.has_begun()) {
      if (const RawObject message = RawObject::of(*line); !message.has("method")) {
        fields.push_back({"Content-Type", "application/json"});
        exchange.reply(style == Style::json ? 200 : stateless_status_of(message), fields, *line);
        return true;
      }
    }
    if (style == Style::json || (!line && Clock::now() < last_sent + kBetweenSignsOfLife)) continue;
    if (!exchange.has_begun()) begin();
    if (!exchange.write(line ? concat("event: message\ndata: ", *line, "\n") : ":\n\n")) return false;
    last_sent = Clock::now();
  }
  if (!exchange.has_begun()) exchange.reply(202);
  return true;
}

bool takes_events(const net::Head& head) {
  return lowercase(head.value("accept")).find("text/event-stream") != std::string::npos;
}

Result<> check_stateless(const Message& message, const net::Head& head) {
  const auto refusal = [](int code, std::string why) { return fail(std::move(why), RpcCode{code}); };
  const std::string_view version = head.value("mcp-protocol-version");
  if (version.empty()) return refusal(kHeaderMismatch, "the header MCP-Protocol-Version is missing");
  if (!message.is_request()) return {};
  if (message.version().empty() || !message.meta().has(kCapabilitiesKey))
    return refusal(kInvalidParams, concat("params._meta needs ", kVersionKey, " and ", kCapabilitiesKey));
  if (version != message.version())
    return refusal(kHeaderMismatch, "the header MCP-Protocol-Version doesn't match the request's body");
  // The server knows best what to say to a version that the proxy doesn't know.
  const Result<> agrees =
      version == kFirstStatelessVersion ? check_headers(mirror_of(message), head) : Result<>{};
  if (!agrees) return refusal(kHeaderMismatch, agrees.error().message);
  if (message.method == "initialize")
    return refusal(kNoSuchMethod, "this version of the protocol has no initialize");
  return {};
}

}  // namespace

std::optional<HttpFront::Visit> HttpFront::find(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  const auto found = visits_.find(id);
  if (found == visits_.end()) return std::nullopt;
  found->second.last_used = Clock::now();
  return found->second;
}

std::optional<HttpFront::Visit> HttpFront::open(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (is_closed_) return std::nullopt;
  if (!visits_.contains(id) && visits_.size() >= kMostSessions) {
    // Many clients leave without a word.
    const auto idlest = std::ranges::min_element(visits_, {}, [](const auto& entry) {
      return std::pair{entry.second.use.use_count(), entry.second.last_used};
    });
    if (idlest->second.use.use_count() > 1) return std::nullopt;
    visits_.extract(idlest).mapped().session->close();
  }
  Visit& visit = visits_[id];
  if (!visit.session || visit.session->failed_servers() == setup_.servers.size()) {
    visit.unasked = id.empty() ? nullptr : std::make_shared<Outbox>();
    visit.session = Session::start(setup_, visit.unasked);
  }
  visit.last_used = Clock::now();
  return visit;
}

void HttpFront::end(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  const auto entry = visits_.extract(id);
  if (!entry) return;
  entry.mapped().session->close();
  if (entry.mapped().unasked) entry.mapped().unasked->close();
}

void HttpFront::serve(net::Exchange& exchange) {
  const std::string& method = exchange.head.method;
  if (!is_one_of(exchange.path(), {"/mcp", "/mcp/", "/"}))
    return exchange.refuse(404, "MCP is served at /mcp");
  if (method == "POST") return post(exchange);
  const std::string id{exchange.head.value(kSessionHeader)};
  if (id.empty() || !is_one_of(method, {"GET", "DELETE"})) return exchange.reply(405, {{"Allow", "POST"}});
  const auto visit = find(id);
  if (!visit) return exchange.refuse(404, "there is no such session; initialize again");
  const std::string event{exchange.head.value("last-event-id")};
  if (const auto broken = visit->streams.find(event); method == "GET" && broken != visit->streams.end())
    return relay_resumably(exchange, id, event, broken->second);
  if (method == "GET") return void(relay(exchange, *visit->unasked, Style::events, {}));
  end(id);
  exchange.reply(200);
}

/// A client that has lost the stream gets the rest of it by naming its first event.
void HttpFront::relay_resumably(net::Exchange& exchange, const std::string& id, const std::string& event,
                                const std::shared_ptr<Outbox>& replies) {
  const auto keep = [&](bool is_wanted) {
    const std::scoped_lock lock{mutex_};
    const auto visit = visits_.find(id);
    if (visit == visits_.end()) return;
    auto& streams = visit->second.streams;
    streams.erase(event);
    if (is_wanted && streams.size() == kMostResumable) streams.erase(streams.begin());
    if (is_wanted) streams[event] = replies;
  };
  keep(true);
  exchange.begin(
      200, {{kSessionHeader, id}, {"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}});
  exchange.write(concat("id: ", event, "\nretry: 1000\ndata: \n\n"));
  if (relay(exchange, *replies, Style::events, {})) keep(false);
}

void HttpFront::post(net::Exchange& exchange) {
  const net::Head& head = exchange.head;
  if (!lowercase(head.value("content-type")).starts_with("application/json"))
    return exchange.refuse(415, "the Content-Type must be application/json");
  const auto message = Message::read(exchange.body);
  if (!message) return reply(exchange, 400, refusal_of(exchange.body, message.error()));
  std::string id{head.value(kSessionHeader)};
  const bool knows_version = has_handshake(head.value("mcp-protocol-version"));
  const bool greets = id.empty() && message->method == "initialize" && message->is_request();
  if (id.empty() && (!message->version().empty() || !knows_version))
    return post_without_session(exchange, *message);
  if ((id.empty() && !greets) || !knows_version) {
    return reply(exchange, 400,
                 Message::error(message->id(), kInvalidRequest,
                                knows_version ? "the request has no Mcp-Session-Id; initialize first"
                                              : "a session can't have that MCP-Protocol-Version"));
  }
  if (greets) id = new_uuid();
  const auto visit = greets ? open(id) : find(id);
  if (!visit && greets) return exchange.refuse(503, "too many sessions are in use");
  if (!visit) return exchange.refuse(404, "there is no such session; initialize again");
  const auto replies = std::make_shared<Outbox>();
  visit->session->receive(*message, {replies, head});
  if (!message->is_request()) return exchange.reply(202);
  // In this generation, a client that leaves has not cancelled. Its older versions choke on an empty event.
  if (takes_events(head) && head.value("mcp-protocol-version") == "2025-11-25")
    return relay_resumably(exchange, id, new_uuid(), replies);
  relay(exchange, *replies, takes_events(head) ? Style::events : Style::json, {{kSessionHeader, id}});
  replies->close();
}

void HttpFront::post_without_session(net::Exchange& exchange, const Message& message) {
  if (const Result<> checked = check_stateless(message, exchange.head); !checked) {
    const Failure& fault = checked.error();
    return reply(exchange, fault.rpc_code() == kNoSuchMethod ? 404 : 400,
                 Message::error(message.id(), fault.rpc_code(), fault.message));
  }
  const auto visit = open("");
  if (!visit) return exchange.refuse(503, "too many sessions are in use");
  const auto replies = std::make_shared<Outbox>();
  visit->session->receive(message, {replies, exchange.head});
  if (!message.is_request()) return exchange.reply(202);
  if (!relay(exchange, *replies, Style::events_or_status, {})) visit->session->cancel(*replies);
}

void HttpFront::tick() {
  std::vector<std::shared_ptr<Session>> sessions;
  Strings idle;
  {
    const std::scoped_lock lock{mutex_};
    for (auto& [id, visit] : visits_) {
      if (visit.use.use_count() > 1) visit.last_used = Clock::now();
      if (Clock::now() > visit.last_used + kLongestIdle) idle.push_back(id);
      sessions.push_back(visit.session);
    }
  }
  for (const auto& session : sessions) session->tick();
  for (const std::string& id : idle) end(id);
}

void HttpFront::close(Clock::time_point deadline) {
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  const std::map<std::string, Visit> all = visits_;
  lock.unlock();
  for (const auto& [id, visit] : all) end(id);
  for (const auto& [id, visit] : all) visit.session->await_end(deadline);
}

}  // namespace blastwall::mcp
