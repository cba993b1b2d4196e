// Tool calls on their way to the gate, and definitions on their way to the pins.
#include "base/hash.hpp"
#include "doors/mcp/content.hpp"
#include "doors/mcp/mirrored_headers.hpp"
#include "doors/mcp/session.hpp"
#include "engine/decide.hpp"
#include "engine/grants.hpp"
#include "engine/history.hpp"
#include "engine/logging.hpp"
#include "engine/run.hpp"
#include "engine/tool_pins.hpp"
#include "gate/call_reader.hpp"
#include "gate/provenance.hpp"
#include "inspect/url.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::size_t kMostTools = 20'000;
constexpr std::size_t kMostUnfinished = 256;
constexpr std::string_view kClientInfoKey = "io.modelcontextprotocol/clientInfo";

/// The name by which a policy knows a tool, as the agents' hooks do.
std::string name_for_gate(const ServerSpec& server, const std::string& tool) {
  return server.name.empty() ? tool : concat("mcp__", server.name, "__", tool);
}

/// A tool may well take both `n` and `N`. One that declares them both tells them apart.
bool are_all_declared(std::string_view arguments, std::string_view definition) {
  const auto given = parse_json(arguments);
  const auto declared = parse_json(RawObject::of(definition).object("inputSchema").get("properties"));
  return given && declared &&
         std::ranges::all_of(given->get_ref<const Json::object_t&>(),
                             [&](const auto& member) { return declared->contains(member.first); });
}

Result<Call> call_of(const ServerSpec& server, const RawObject& params, std::string_view definition) {
  const std::string_view arguments = params.has("arguments") ? params.get("arguments") : "{}";
  if (const auto read = RawObject::read(arguments);
      !read && arguments.starts_with('{') && !are_all_declared(arguments, definition))
    return tl::unexpected(read.error());
  return make_call(name_for_gate(server, params.string("name")), arguments, 0);
}

/// What a call shares with its repetition, which also brings back the `requestState` that the server gave.
std::string key_of_unfinished(const RawObject& params, const RawObject& holder_of_state) {
  const Json arguments = parse_json(params.get("arguments")).value_or(Json(params.get("arguments")));
  return sha256_hex(
      to_line(Json::array({params.string("name"), arguments, holder_of_state.string("requestState")})));
}

}  // namespace

/// A client need not list the tools before it calls one, so the proxy may have to.
void Session::call_tool(Server& server, const RequestPtr& request, Lock& lock) {
  const bool is_known =
      server.is_catalog_whole && server.tools.contains(request->message.params().string("name"));
  if (is_known && server.awaiting_catalog.empty()) return judge_call(server, request, lock);
  server.awaiting_catalog.push_back(request);
  if (server.awaiting_catalog.size() == 1)
    in_background(request, [this, &server](Lock& own) { serve_awaiting_calls(server, own); });
}

void Session::serve_awaiting_calls(Server& server, Lock& lock) {
  while (!server.awaiting_catalog.empty()) {
    const RequestPtr first = server.awaiting_catalog.front();
    std::size_t count = server.awaiting_catalog.size();
    const auto listed = list(server, first, "tools/list",
                             ask(server, first, "tools/list", params_on_behalf_of(first->message)), lock);
    // Each stays in the queue until it is on its way, so that no later call overtakes it.
    for (; count > 0; --count, server.awaiting_catalog.pop_front()) {
      const RequestPtr request = server.awaiting_catalog.front();
      if (listed || setup_.run.status() != Status::running) {
        judge_call(server, request, lock);
      } else if (const int code = listed.error().rpc_code();
                 code <= kHeaderMismatch && code >= kHeaderMismatch - 2) {
        answer(request, Message::error("", code, listed.error().message));
      } else {
        answer(request, failure_for(request->message, listed.error().message));
      }
    }
  }
}

void Session::judge_call(Server& server, const RequestPtr& request, Lock& lock) {
  engine::Run& run = setup_.run;
  const Message& message = request->message;
  const RawObject params = message.params();
  const std::string name = params.string("name");
  const auto tool = server.tools.find(name);
  const auto deny = [&](const Decision& decision) {
    engine::log_call(run, call_of(server.spec, params, {}).value_or(Call{name_for_gate(server.spec, name)}),
                     {decision});
    answer(request, denial_for(message, decision));
  };
  Mirror mirror;
  if (tool != server.tools.end()) {
    std::optional<Decision>& hold = tool->second.hold;
    if (hold && is_approved(run, server.spec.identity(), name, tool->second.definition)) hold.reset();
    if (hold) return deny(*hold);
    if (!message.version().empty())
      mirror = mirror_of(RawObject::of(tool->second.definition).get("inputSchema"), params.get("arguments"));
  } else {
    const Decision decision =
        decide_on_unlisted(run, {server.spec.identity(), server.spec.label, name,
                                 name_for_gate(server.spec, shorten(name, 128)), has_one_server()});
    if (!decision.may_proceed()) return deny(decision);
  }
  if (const auto agrees = request->origin.head ? check_headers(mirror, *request->origin.head) : Result<>{};
      !agrees)
    return answer(request, Message::error("", kHeaderMismatch, agrees.error().message));
  const bool is_repetition = params.has("inputResponses") || params.has("requestState");
  const auto begun = is_repetition ? std::ranges::find(server.unfinished, key_of_unfinished(params, params))
                                   : server.unfinished.end();
  const bool goes_on = begun != server.unfinished.end();
  if (goes_on) server.unfinished.erase(begun);
  judge_then(
      request,
      call_of(server.spec, params, tool == server.tools.end() ? std::string_view{} : tool->second.definition),
      lock,
      [this, &server, request, headers = as_headers(mirror)] {
        forward(server, request, request->message, {}, headers);
      },
      goes_on);
}

void Session::read_resource(Server& server, const RequestPtr& request, Lock& lock) {
  const auto proceed = [this, &server, request] { forward(server, request, request->message); };
  std::string uri = request->message.params().string("uri");
  // A URL parser skips these, wherever they are.
  std::erase_if(uri, [](char letter) { return letter == '\t' || letter == '\n' || letter == '\r'; });
  uri.erase(uri.begin(), std::ranges::find_if(uri, [](unsigned char letter) { return letter > ' '; }));
  if (!lowercase(uri).starts_with("file:")) return proceed();
  const RawObject arguments{{"path", quote(path_of_file_url(uri).value_or(uri.substr(5)))}};
  judge_then(request, make_call(name_for_gate(server.spec, "read_file"), arguments.text(), 0), lock, proceed);
}

void Session::judge_then(const RequestPtr& request, Result<Call> call, Lock& lock,
                         const std::function<void()>& proceed, bool goes_on) {
  const auto judge = [this, request, judged = std::make_shared<Result<Call>>(std::move(call)), proceed,
                      goes_on](Lock& own) {
    if (request->is_over) return;
    own.unlock();
    const engine::Admission admission =
        engine::decide(setup_.run, *judged, {.is_served = true, .goes_on = goes_on});
    Decision decision = admission.decision;
    decision.hint = hints::with_command(engine::id_to_name(setup_.run), decision.hint);
    const Strings notes =
        decision.may_proceed() ? engine::before_served_call(setup_.run, admission.call) : Strings{};
    own.lock();
    for (const std::string& note : notes) log(note);
    if (!decision.may_proceed()) return answer(request, denial_for(request->message, decision));
    if (request->is_over) return;
    if (auto started = setup_.run.log().start(admission.call)) request->logged = std::move(*started);
    proceed();
  };
  // A model may take seconds.
  if (setup_.run.policy().switches.judge) return in_background(request, judge);
  judge(lock);
}

Result<> Session::vet(Server& server, const Request& request, RawObject& result) {
  const std::string& method = request.message.method;
  if (method == "tools/list")
    return vet_tools(server, request.message, request.message.params().get("cursor"), result);
  if (method == "prompts/list") return vet_prompts(server, request.message.params().get("cursor"), result);
  if (method == "prompts/get") BW_CHECK(vet_prompt_text(server, request.message.params(), result));
  if (method == "tools/call" && result.string("resultType") == "input_required") {
    if (server.unfinished.size() == kMostUnfinished) server.unfinished.pop_front();
    server.unfinished.push_back(key_of_unfinished(request.message.params(), result));
  }
  if (is_one_of(method, {"initialize", "server/discover"}) && result.has("instructions")) {
    BW_TRY(const auto held,
           review_offer(setup_.run,
                        {server.spec.identity(),
                         server.spec.label,

                         {{std::string{kInstructions}, Json::parse(quote(result.string("instructions")))}}}));
    for (const auto& [name, decision] : held)
      log(concat("blastwall: ", decision.detail, ". ", decision.hint));
    if (!held.empty() || !result.get("instructions").starts_with('"')) result.erase("instructions");
  }
  if (!has_one_server()) qualify_resources(result, server.spec.name);
  if (!uses_provenance(setup_.run.policy())) return {};
  const auto tag = [&](RawObject& outcome) {
    if (needs_texts_alone(request.message)) structure_to_text(outcome);
    if (const auto tool = server.tools.find(request.message.params().string("name"));
        tool != server.tools.end())
      tag_structure(outcome, request.tool, RawObject::of(tool->second.definition).get("outputSchema"));
    return tag_texts(outcome, request.tool.empty() ? "task" : request.tool);
  };
  if (method == "resources/read") return tag_resources(result);
  if (is_one_of(method, {"tools/call", "tasks/result"})) return tag(result);
  if (method != "tasks/get" || !result.has("result")) return {};
  BW_TRY(RawObject outcome, result.read_member("result"));
  BW_CHECK(tag(outcome));
  result.set("result", outcome.text());
  return {};
}

bool Session::needs_texts_alone(const Message& request) const {
  return uses_provenance(setup_.run.policy()) &&
         (prefers_structure(client_info_) || prefers_structure(request.meta().object(kClientInfoKey)));
}

Result<> Session::vet_tools(Server& server, const Message& asked, std::string_view cursor,
                            RawObject& result) {
  if (cursor.empty() || cursor == "null") server.next_cursor = cursor = "";
  const bool is_in_order = server.next_cursor && key_of(*server.next_cursor) == key_of(cursor);
  const bool is_last = is_last_page(result, cursor);
  if (cursor.empty()) server.listed.clear();
  Offer offer{server.spec.identity(), server.spec.label, {}, is_in_order && is_last};
  Strings definitions;
  for (std::string& text : elements_of(result.get("tools"))) {
    auto definition = parse_json(text);
    const std::string name = RawObject::of(text).string("name");
    if (!definition || name.empty()) {
      log(concat("blastwall: left out a tool of the server \"", server.spec.label,
                 "\": ", definition ? "it has no one name" : definition.error().message));
      continue;
    }
    offer.definitions.emplace_back(name, std::move(*definition));
    definitions.push_back(std::move(text));
  }
  if (server.tools.size() + definitions.size() > 2 * kMostTools || definitions.size() > kMostTools)
    return fail("it lists more than the limit of 20,000 tools");
  BW_TRY(const auto held, review_offer(setup_.run, offer));

  Strings shown;
  for (std::size_t index = 0; index < definitions.size(); ++index) {
    const std::string& name = offer.definitions[index].first;
    Tool& tool = server.tools[name];
    const bool is_repeat = !server.listed.insert(name).second;
    if (const auto hold = held.find(name); hold != held.end()) {
      if (!tool.hold) log(concat("blastwall: ", hold->second.detail, ". ", hold->second.hint));
      tool = {definitions[index], hold->second};
    } else if (!is_repeat || !tool.hold) {
      tool = {definitions[index]};
      shown.push_back(definitions[index]);
    }
  }
  if (is_in_order) server.next_cursor = result.get("nextCursor");
  if (offer.ends_list) {
    std::erase_if(server.tools, [&](const auto& entry) { return !server.listed.contains(entry.first); });
    server.is_catalog_whole = true;
  }
  if (needs_texts_alone(asked)) {
    // A client refuses a result without the structure that a schema promises.
    for (std::string& tool : shown) tool = RawObject::of(tool).erase("outputSchema").text();
  }
  if (result.has("tools")) result.set("tools", array_of(shown));
  if (shown.size() != definitions.size() && result.has("cacheScope"))
    result.set("cacheScope", quote("private")).set("ttlMs", "0");
  return {};
}

void Session::announce_approvals() {
  bool has_news = false;
  for (Server& server : servers_) {
    constexpr int kMostLooks = 32;
    int looks = 0;
    for (auto& [name, tool] : server.tools) {
      if (!tool.hold || ++looks > kMostLooks ||
          !is_approved(setup_.run, server.spec.identity(), name, tool.definition))
        continue;
      tool.hold.reset();
      has_news = true;
    }
  }
  if (!has_news) return;
  Message notice = Message::request("", "notifications/tools/list_changed", {});
  if (has_handshake_ && unasked_) unasked_->push(notice.fields.text() + "\n");
  for (const RequestPtr& request : requests_) {
    if (request->message.method != "subscriptions/listen" ||
        request->message.params().object("notifications").get("toolsListChanged") != "true")
      continue;
    request->origin.replies->push(
        notice.fields.set_at({"params", "_meta", kSubscriptionKey}, request->message.id()).text() + "\n");
  }
}

}  // namespace blastwall::mcp
