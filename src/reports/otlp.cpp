#include "reports/otlp.hpp"

#include "base/hash.hpp"
#include "base/moment.hpp"

namespace blastwall {
namespace {

constexpr int kInternalSpan = 1;
constexpr int kErrorStatus = 2;
/// Collectors refuse large requests, and one call may change a whole tree.
constexpr std::size_t kMostPathsInSpan = 128;

/// OTLP writes each integer of 64 bits as a string.
Json any_value(const Json& value) {
  if (value.is_boolean()) return {{"boolValue", value}};
  if (value.is_number_integer()) return {{"intValue", value.dump()}};
  if (value.is_number()) return {{"doubleValue", value}};
  if (!value.is_array()) return {{"stringValue", value}};
  Json values = Json::array();
  for (const Json& item : value) values.push_back(any_value(item));
  return {{"arrayValue", {{"values", std::move(values)}}}};
}

/// Without what is null or empty.
class SpanAttributes {
 public:
  void add(std::string_view key, const Json& value) {
    if (value.empty() || (value.is_string() && text_at(value).empty())) return;
    list_.push_back({{"key", key}, {"value", any_value(value)}});
  }
  Json take() { return std::move(list_); }

 private:
  Json list_ = Json::array();
};

/// Since 1970, of a text that `timestamp_now` wrote.
std::uint64_t micros_in(std::string_view timestamp) {
  const Moment moment = read_moment(timestamp).value_or(Moment{});
  return static_cast<std::uint64_t>(std::max<std::int64_t>(moment.time_since_epoch().count(), 0));
}

class TraceWriter {
 public:
  explicit TraceWriter(const RunLog& log) : log_{log}, run_{log.run()}, trace_id_{run_.id} {
    std::erase(trace_id_, '-');
  }

  Json spans() {
    Json all = Json::array({nullptr});
    for (const std::size_t place : log_.reader().order()) {
      const LogEntry& entry = log_.reader().entries()[place];
      const auto* call = std::get_if<LoggedCall>(&entry);
      all.push_back(call != nullptr ? call_span(entry, *call) : event_span(std::get<EventHappened>(entry)));
    }
    all[0] = run_span();
    return all;
  }

 private:
  std::string span_id(std::string_view subject) const {
    constexpr std::size_t kDigits = 16;
    return sha256_hex(concat(run_.id, " ", subject)).substr(0, kDigits);
  }

  Json span(std::string_view subject, std::string_view name, std::uint64_t start, std::uint64_t end,
            SpanAttributes attributes, const std::string& error) {
    latest_ = std::max({latest_, start, end});
    Json made{{"traceId", trace_id_},
              {"spanId", span_id(subject)},
              {"name", name},
              {"kind", kInternalSpan},
              {"startTimeUnixNano", std::to_string(start * 1000)},
              {"endTimeUnixNano", std::to_string(std::max(start, end) * 1000)}};
    if (!subject.empty()) made["parentSpanId"] = root_id_;
    if (!error.empty()) made["status"] = {{"code", kErrorStatus}, {"message", error}};
    made["attributes"] = attributes.take();
    return made;
  }

  /// Its `error.type`, and the words for it. Both are empty if it went well.
  static std::pair<std::string, std::string> error_of(const LoggedCall& call) {
    if (call.was_denied()) return {call.decided.rule, concat("denied: ", call.decided.detail)};
    if (call.state == LoggedCall::State::interrupted) return {"interrupted", "the call was interrupted"};
    if (call.ended && !call.ended->why.empty()) return {"stopped", call.ended->why};
    if (!call.ended || call.ended->exit_code == 0) return {};
    return {"exit_code", "it exited with " + std::to_string(call.ended->exit_code)};
  }

  Json call_span(const LogEntry& entry, const LoggedCall& call) {
    const Json row = log_.row_of(entry, kMostPathsInSpan);
    const auto [error_type, error] = error_of(call);
    SpanAttributes attributes;
    attributes.add("gen_ai.operation.name", "execute_tool");
    attributes.add("gen_ai.tool.name", row["tool"]);
    attributes.add("process.exit.code", row["exit_code"]);
    attributes.add("error.type", error_type);
    for (const auto& [name, value] : row.items()) {
      if (!is_one_of(name, {"run_id", "time", "tool", "exit_code", "seconds"}))
        attributes.add("blastwall." + name, value);
    }
    const auto micros = static_cast<std::uint64_t>(seconds_of(call).value_or(0) * kMillion);
    return span(std::to_string(call.decided.call), "execute_tool " + call.decided.tool,
                micros_in(call.decided.time), call.started_at + micros, std::move(attributes), error);
  }

  Json event_span(const EventHappened& event) {
    SpanAttributes attributes;
    attributes.add("blastwall.event", name_of(event.kind));
    attributes.add("blastwall.summary", event.text);
    attributes.add("blastwall.calls", event.calls);
    return span(concat(name_of(event.kind), event.time), name_of(event.kind), micros_in(event.time), 0,
                std::move(attributes), "");
  }

  Json run_span() {
    SpanAttributes attributes;
    attributes.add("blastwall.run_id", run_.id);
    attributes.add("blastwall.status", name_of(run_.status));
    for (const char* name : {"tier", "workspace", "tenant_id", "agent_id"})
      attributes.add(concat("blastwall.", name), text_at(run_.policy, name));
    attributes.add("blastwall.tool_calls", run_.usage.tool_calls);
    attributes.add("blastwall.exec_seconds", run_.usage.exec_seconds);
    attributes.add("blastwall.bytes_written", run_.usage.bytes_written);
    attributes.add("blastwall.cost_usd", run_.usage.cost_usd);
    attributes.add("blastwall.missing_calls", log_.reader().missing_calls());
    return span("", "run", micros_in(run_.created_at), latest_, std::move(attributes),
                run_.status == Status::killed_sandbox ? "the run was killed" : "");
  }

  const RunLog& log_;
  const RunRecord& run_;
  std::string trace_id_;
  std::string root_id_ = span_id("");
  std::uint64_t latest_ = 0;
};

}  // namespace

Json otlp_of(const RunLog& log) {
  SpanAttributes resource;
  resource.add("service.name", "blastwall");
  Json request;
  Json& group = request["resourceSpans"][0];
  group["resource"]["attributes"] = resource.take();
  group["scopeSpans"][0]["scope"]["name"] = "blastwall";
  group["scopeSpans"][0]["spans"] = TraceWriter{log}.spans();
  return request;
}

}  // namespace blastwall
