// One face for several servers, each in a name space of its own.
#include "doors/mcp/content.hpp"
#include "doors/mcp/session.hpp"

namespace blastwall::mcp {
namespace {

constexpr int kMostPages = 1000;

struct Listing {
  std::string_view method;
  std::string_view capability;
  std::string_view items;
  std::string_view identifier;
};
constexpr auto kListings = std::to_array<Listing>({
    {"tools/list", "tools", "tools", "name"},
    {"prompts/list", "prompts", "prompts", "name"},
    {"resources/list", "resources", "resources", "uri"},
    {"resources/templates/list", "resources", "resourceTemplates", "uriTemplate"},
});

const Listing* listing_for(std::string_view method) {
  const auto* found = std::ranges::find(kListings, method, &Listing::method);
  return found == kListings.end() ? nullptr : found;
}

/// A failure has JSON-RPC's code, and names the server.
Result<RawObject> await_result(std::future<Message> future, const ServerSpec& server,
                               std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  const Message response = future.get();
  lock.lock();
  const std::string subject = concat("blastwall: the server \"", server.label, "\" ");
  if (auto result = response.fields.read_member("result")) return result;
  const RawObject error = response.fields.object("error");
  const std::string text =
      error.has("message") ? shorten(error.string("message"), 2000) : "a result that can't be read";
  return fail(text.starts_with(subject) ? text : concat(subject, "answered: ", text),
              static_cast<RpcCode>(std::strtol(std::string{error.get("code")}.c_str(), nullptr, 10)));
}

/// What the newer generation wants of a result that could be cached.
RawObject completed(RawObject result, const Message& request) {
  if (request.version().empty()) return result;
  return result.set("resultType", quote("complete")).set("ttlMs", "0").set("cacheScope", quote("private"));
}

void add_capabilities(RawObject& all, const RawObject& offered) {
  for (const char* name : {"tools", "prompts", "resources", "logging", "completions"}) {
    if (offered.has(name) && !all.has(name)) all.set(name, "{}");
    for (const char* feature : {"listChanged", "subscribe"}) {
      if (offered.object(name).get(feature) == "true") all.set_at({name, feature}, "true");
    }
  }
}

}  // namespace

/// Also takes the name space off the request.
Session::Server* Session::owner_of(Message& request) {
  const bool completes = request.method == "completion/complete";
  RawObject subject = completes ? request.params().object("ref") : request.params();
  const bool is_resource =
      completes
          ? subject.has("uri")
          : is_one_of(request.method, {"resources/read", "resources/subscribe", "resources/unsubscribe"});
  if (!is_resource && !completes && !is_one_of(request.method, {"tools/call", "prompts/get"})) return nullptr;
  const auto [space, rest] =
      is_resource ? split_uri(subject.string("uri")) : split_name(subject.string("name"));
  const auto owner =
      std::ranges::find(servers_, space, [](const Server& server) { return server.spec.name; });
  if (owner == servers_.end()) return nullptr;
  subject.set(is_resource ? "uri" : "name", quote(rest));
  if (completes) {
    request.fields.set_at({"params", "ref"}, subject.text());
  } else {
    request.fields.set("params", subject.text());
  }
  return &*owner;
}

void Session::route(const RequestPtr& request, Lock& lock) {
  const Message& message = request->message;
  const std::string& method = message.method;
  // Here and now, so that nothing that the client has sent behind it gets ahead.
  if (method == "initialize" || method == "server/discover") return greet(request, lock);
  if (listing_for(method) != nullptr)
    return in_background(request, [this, request](Lock& own) { list_all(request, own); });
  if (method == "subscriptions/listen") return subscribe_all(request);
  if (message.version().empty() && is_one_of(method, {"ping", "logging/setLevel"})) {
    for (Server& server : servers_) {
      if (method != "ping" && server.capabilities.has("logging"))
        ask(server, request, method, message.params());
    }
    return answer(request, Message::result("", {}));
  }
  if (!is_one_of(method, {"tools/call", "prompts/get", "resources/read", "resources/subscribe",
                          "resources/unsubscribe", "completion/complete"}))
    return answer(request,
                  Message::error("", kNoSuchMethod, "blastwall can't tell which server this method is for"));
  answer(request,
         Message::error(
             "", kInvalidParams,
             "blastwall: no server has that; names are SERVER__NAME, and resources mcp://SERVER/URI"));
}

void Session::greet(const RequestPtr& request, Lock& lock) {
  const Message& message = request->message;
  const bool discovers = message.method == "server/discover";
  std::vector<std::future<Message>> greetings;
  for (Server& server : servers_) greetings.push_back(ask(server, request, message.method, message.params()));
  RawObject capabilities;
  capabilities.set_at({"tools", "listChanged"}, "true");
  Strings versions;
  Strings instructions;
  Strings failures;
  std::size_t greeted = 0;
  auto greeting = greetings.begin();
  for (Server& server : servers_) {
    auto result = await_result(std::move(*greeting++), server.spec, lock);
    if (const auto vetted = result ? vet(server, *request, *result) : Result<>{}; !vetted)
      result = tl::unexpected(vetted.error());
    if (!result && discovers && server.failure.empty())  // The client then falls back to what all can speak.
      return answer(request, Message::error("", kNoSuchMethod, result.error().message));
    if (!result) {
      fail_server(server, "failed its handshake (" + result.error().message + ")");
      failures.push_back(result.error().message);
      continue;
    }
    server.capabilities = result->object("capabilities");
    add_capabilities(capabilities, server.capabilities);
    if (result->has("instructions"))
      instructions.push_back(concat("For the tools named ", qualified_name(server.spec.name, "*"), " only:\n",
                                    result->string("instructions")));
    const Strings its = discovers ? elements_of(result->get("supportedVersions"))
                                  : Strings{quote(result->string("protocolVersion"))};
    if (greeted++ == 0 || (!discovers && its < versions)) versions = its;
    if (discovers)
      std::erase_if(versions, [&](const std::string& version) { return !contains(its, version); });
  }
  if (versions.empty())
    return answer(request,
                  Message::error("", discovers ? kNoSuchMethod : kInternalError, join(failures, "\n")));
  const std::string identity =
      RawObject{{"name", quote("blastwall")}, {"version", quote(BLASTWALL_VERSION)}}.text();
  RawObject result{{"capabilities", capabilities.text()}};
  for (const Server& server : servers_) {
    if (!server.failure.empty())
      instructions.push_back(
          concat("The server \"", server.spec.label, "\" has failed, so its tools are missing."));
  }
  if (!instructions.empty()) result.set("instructions", quote(join(instructions, "\n\n")));
  if (!discovers)
    return answer(
        request, Message::result("", result.set("protocolVersion", versions[0]).set("serverInfo", identity)));
  result.set("supportedVersions", array_of(versions))
      .set_at({"_meta", "io.modelcontextprotocol/serverInfo"}, identity);
  answer(request, Message::result("", completed(result, message)));
}

/// All the pages of one server's list.
Result<Strings> Session::list(Server& server, const RequestPtr& request, std::string_view method,
                              std::future<Message> first_page, Lock& lock) {
  const std::string subject =
      concat("blastwall can't use the list of the server \"", server.spec.label, "\": ");
  RawObject params = params_on_behalf_of(request->message);
  std::future<Message> next = std::move(first_page);
  Strings items;
  std::set<std::string> seen;
  std::size_t bytes = 0;
  for (int count = 0; count < kMostPages && bytes < kLargestMessage; ++count) {
    BW_TRY(RawObject page, await_result(std::move(next), server.spec, lock));
    bytes += page.get(listing_for(method)->items).size();
    Result<> vetted;
    if (method == "tools/list") vetted = vet_tools(server, request->message, params.get("cursor"), page);
    if (method == "prompts/list") vetted = vet_prompts(server, params.get("cursor"), page);
    if (!vetted) return fail(subject + vetted.error().message);
    for (std::string& item : elements_of(page.get(listing_for(method)->items))) {
      if (seen.insert(item).second) items.push_back(std::move(item));
    }
    if (is_last_page(page, params.get("cursor"))) return items;
    next = ask(server, request, method, params.set("cursor", page.get("nextCursor")));
  }
  return fail(subject + "it has more than 1,000 pages or 32 MiB");
}

void Session::list_all(const RequestPtr& request, Lock& lock) {
  const Message& message = request->message;
  const Listing& listing = *listing_for(message.method);
  if (!is_one_of(message.params().get("cursor"), {"", "null"}))
    return answer(
        request, Message::error("", kInvalidParams, "blastwall gives the whole list at once, and no cursor"));
  std::vector<std::pair<Server*, std::future<Message>>> first_pages;
  for (Server& server : servers_) {
    if (server.failure.empty() &&
        (server.capabilities.keys().empty() || server.capabilities.has(listing.capability)))
      first_pages.emplace_back(&server, ask(server, request, listing.method, params_on_behalf_of(message)));
  }
  Strings all;
  for (auto& [server, page] : first_pages) {
    const auto items = list(*server, request, listing.method, std::move(page), lock);
    if (!items && items.error().rpc_code() != kNoSuchMethod) log(items.error().message);
    for (const std::string& text : items.value_or(Strings{})) {
      RawObject item = RawObject::of(text);
      const std::string own = item.string(listing.identifier);
      const auto qualified = listing.identifier == "name" ? qualified_name : qualified_uri;
      if (!own.empty())
        all.push_back(item.set(listing.identifier, quote(qualified(server->spec.name, own))).text());
    }
  }
  answer(request, Message::result("", completed({{listing.items, array_of(all)}}, message)));
}

void Session::subscribe_all(const RequestPtr& request) {
  constexpr std::string_view kResources = "resourceSubscriptions";
  const RawObject wanted = request->message.params().object("notifications");
  RawObject params{{"notifications", wanted.text()}};
  params.set_at({"_meta", kSubscriptionKey}, request->message.id());
  request->origin.replies->push(
      Message::request("", "notifications/subscriptions/acknowledged", params).fields.text() + "\n");
  for (Server& server : servers_) {
    Strings own;
    for (const std::string& uri : elements_of(wanted.get(kResources))) {
      if (const auto [space, rest] = split_uri(string_in(uri)); space == server.spec.name)
        own.push_back(quote(rest));
    }
    Message message = request->message;
    if (wanted.has(kResources)) message.fields.set_at({"params", "notifications", kResources}, array_of(own));
    forward(server, request, std::move(message));
  }
}

}  // namespace blastwall::mcp
