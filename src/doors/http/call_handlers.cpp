#include "base/base64.hpp"
#include "base/path.hpp"
#include "doors/http/handlers.hpp"
#include "doors/http/metrics.hpp"
#include "engine/decide.hpp"
#include "engine/decisions.hpp"
#include "gate/call_reader.hpp"
#include "service/helper_calls.hpp"
#include "service/service.hpp"

namespace blastwall::http {
namespace {

constexpr std::size_t kUsualOutput = std::size_t{1} << 20;
constexpr std::size_t kMostOutput = std::size_t{16} << 20;
constexpr double kLongestTimeout = 1e6;
/// Proxies and clients drop a connection that is silent for long.
constexpr std::chrono::seconds kLongestSilence{15};

constexpr auto kStreamNames = std::to_array<const char*>({"stdin", "stdout", "stderr"});

/// The call was stopped, and the store couldn't record it. Another try may be allowed.
bool is_for_want_of_store(const Decision& decision) { return decision.enforced && decision.is_unrecorded; }

Result<> reply_with_error(Request& request, int status, const Decision& decision) {
  Json body = error_body(status, decision.error);
  body["decision"] = to_json(decision);
  return request.reply(body, status);
}

struct ExecOrder {
  service::RemoteCall call;
  bool is_streamed = false;
  std::size_t most_output = kUsualOutput;
};

Result<Program> read_program(Fields& fields) {
  const bool has_argv = fields.has("argv");
  const bool has_command = fields.has("command");
  const bool has_code = fields.has("code");
  if (int{has_argv} + int{has_command} + int{has_code} != 1)
    return fail(R"(give one of "argv", "command" and "code")", Fault::invalid);
  if (!has_code && (fields.has("language") || fields.has("args")))
    return fail(R"("language" and "args" go only with "code")", Fault::invalid);
  if (!has_command && fields.has("cwd")) return fail(R"("cwd" goes only with "command")", Fault::invalid);
  if (has_code && (fields.has("stdin") || fields.has("stdin_base64")))
    return fail(R"("code" is its interpreter's standard input, so there can be no other)", Fault::invalid);
  if (has_argv) return fields.list("argv");
  if (has_command) return ShellCommand{fields.content("command")};
  const auto language = language_named(fields.content("language"));
  if (!language || row_of(*language).interpreter.empty())
    return fail(R"("language" must be )" + runnable_languages("or"), Fault::invalid);
  return Code{.language = *language, .text = fields.content("code"), .args = fields.list("args")};
}

Result<ExecOrder> read_order(const net::Exchange& exchange, const std::string& workspace) {
  BW_TRY(Fields fields, Fields::of_body(exchange));
  ExecOrder order{.is_streamed = fields.flag("stream").value_or(false),
                  .most_output = fields.count("max_output_bytes", 0, kMostOutput).value_or(kUsualOutput)};
  if (const auto seconds = fields.number("timeout_seconds", 0.001, kLongestTimeout))
    order.call.timeout.emplace(*seconds);
  BW_TRY(order.call.program, read_program(fields));
  if (fields.has("cwd")) order.call.cwd = normalize_path(join_path(workspace, fields.word("cwd")));
  order.call.input = fields.content("stdin");
  if (fields.has("stdin_base64")) {
    auto bytes = from_base64(fields.content("stdin_base64"));
    if (!bytes || fields.has("stdin"))
      return fail(R"("stdin_base64" must be base64, and stand in place of "stdin")", Fault::invalid);
    order.call.input = std::move(*bytes);
  }
  BW_CHECK(fields.finish());
  BW_CHECK(blame(Fault::invalid, argv_of(order.call.program)));
  return order;
}

/// The size without a last character that has only begun.
std::size_t size_of_whole_characters(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    const auto length =
        static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
    if (length != 1) return length > back ? text.size() - back : text.size();
  }
  return text.size();
}

/// Takes a program's output, and answers with it: at the end, or in lines of JSON as it comes.
class Transcript {
 public:
  Transcript(Request& request, const ExecOrder& order) : request_{request}, order_{order} {}

  void add(int stream, std::string_view bytes) {
    std::string& held = held_.at(stream);
    sizes_.at(stream) += bytes.size();
    held += order_.is_streamed ? bytes : bytes.substr(0, order_.most_output - held.size());
    if (order_.is_streamed) release(stream, size_of_whole_characters(held));
  }

  void keep_alive() {
    if (order_.is_streamed && Clock::now() > last_event_ + kLongestSilence) send({{"event", "alive"}});
  }

  Result<> finish(const Result<Outcome>& outcome) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      if (order_.is_streamed) release(stream, held_.at(stream).size());
    }
    if (!outcome) {
      Json event = error_body(status_of(outcome.error()), outcome.error().message);
      event["event"] = "error";
      if (request_.exchange.has_begun()) send(event);
      return tl::unexpected(outcome.error());
    }
    Json body = to_json(*outcome);
    if (order_.is_streamed) {
      body["event"] = "end";
      send(body);
      return {};
    }
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      const std::string name = kStreamNames.at(stream);
      const std::string_view held = held_.at(stream);
      const bool is_cut = held.size() < sizes_.at(stream);
      service::put_bytes(body, name, is_cut ? held.substr(0, size_of_whole_characters(held)) : held);
      body[name + "_bytes"] = sizes_.at(stream);
      body[name + "_truncated"] = is_cut;
    }
    return request_.reply(body);
  }

 private:
  void send(const Json& event) {
    if (!request_.exchange.has_begun()) request_.begin("application/x-ndjson");
    request_.exchange.write(to_line(event) + "\n");
    last_event_ = Clock::now();
  }

  void release(int stream, std::size_t size) {
    if (size == 0) return;
    Json event{{"event", kStreamNames.at(stream)}};
    service::put_bytes(event, "data", std::string_view{held_.at(stream)}.substr(0, size));
    held_.at(stream).erase(0, size);
    send(event);
  }

  Request& request_;
  const ExecOrder& order_;
  std::array<std::string, 3> held_;
  std::array<std::size_t, 3> sizes_{};
  Clock::time_point last_event_ = Clock::now();
};

}  // namespace

Result<> check(Request& request) {
  BW_TRY(const auto run, request.service.open_run(request.caller, request.id));
  CallLine line = read_call_line(without_bom(request.exchange.body));
  const Decision decision = engine::decide(*run, line.call).decision;
  request.metrics.count_decision(decision);
  if (!line.call) return reply_with_error(request, 400, decision);
  if (is_for_want_of_store(decision)) return reply_with_error(request, 503, decision);
  Json body = to_json(decision);
  if (!line.id.is_null()) body["id"] = std::move(line.id);
  return request.reply(body);
}

Result<> exec(Request& request) {
  BW_TRY(const auto run, request.service.open_for_exec(request.caller, request.id));
  BW_TRY(const ExecOrder order, read_order(request.exchange, run->policy().workspace));
  Transcript transcript{request, order};
  bool is_abandoned = false;
  const auto is_waiting = [&] {
    transcript.keep_alive();
    is_abandoned = request.exchange.has_client_left();
    return !is_abandoned;
  };
  Result<Outcome> outcome = service::exec_in_helper(
      request.id, order.call, {std::bind_front(&Transcript::add, &transcript), is_waiting});
  if (is_abandoned)
    outcome = fail("the call was ended, because the server is stopping or the client had left");
  if (!outcome) {
    request.metrics.count_exec(is_abandoned ? "abandoned" : "failed");
    return transcript.finish(outcome);
  }
  request.metrics.count_exec(name_of(outcome->kind));
  request.metrics.count_decision(outcome->decision);
  if (outcome->kind == Outcome::Kind::denied && is_for_want_of_store(outcome->decision) &&
      !request.exchange.has_begun())
    return reply_with_error(request, 503, outcome->decision);
  return transcript.finish(outcome);
}

}  // namespace blastwall::http
