#pragma once

#include <map>

#include "base/json.hpp"
#include "net/http_server.hpp"
#include "service/caller.hpp"

namespace blastwall::service {
class Service;
}

namespace blastwall::http {

class Metrics;

/// A request that has found its route, and whose token is good enough for it.
struct Request {
  net::Exchange& exchange;
  service::Service& service;
  Metrics& metrics;
  service::Caller caller;
  std::string id;  ///< The path's {id}.
  int status = 0;  ///< Of the reply, once it has begun.

  Result<> reply(const Json& body, int its_status = 200);
  Result<> reply_text(std::string_view type, std::string_view text);
  void begin(std::string_view type);
};

/// The status for a failure: its own if the request is at fault, and else 503.
[[nodiscard]] int status_of(const Failure& failure);
[[nodiscard]] Json error_body(int status, std::string_view message);
void send_json(net::Exchange& exchange, int status, const Json& body, std::vector<net::Field> fields = {});

inline constexpr std::array<std::string_view, 2> kOrders{"oldest", "newest"};

/// The members of a JSON object, or the parameters of a query. Null is the same as absent. The first fault is
/// kept, and reading goes on with defaults, so that `finish` is the only check.
class Fields {
 public:
  [[nodiscard]] static Result<Fields> of_body(const net::Exchange& exchange);
  [[nodiscard]] static Result<Fields> of_query(const net::Exchange& exchange);

  [[nodiscard]] bool has(std::string_view name);
  /// Any text.
  std::string content(std::string_view name);
  /// Short, and without NUL. It may not be empty, which would quietly mean the default.
  std::string word(std::string_view name);
  std::string one_of(std::string_view name, std::span<const std::string_view> choices);
  Strings list(std::string_view name);
  /// A text, a number or a switch, as it would be written on the command line.
  std::string setting(std::string_view name);
  std::optional<bool> flag(std::string_view name);
  std::optional<double> number(std::string_view name, double least, double most);
  std::optional<std::size_t> count(std::string_view name, std::size_t least, std::size_t most);
  void require(std::string_view name);
  /// Fails also for a field that nobody has asked for.
  [[nodiscard]] Result<> finish() const;

 private:
  Fields(Json values, bool is_query) : values_(std::move(values)), is_query_{is_query} {}
  Json* find(std::string_view name);
  void expect(std::string_view name, std::string_view what);

  Json values_;
  bool is_query_;
  Strings known_;
  std::string fault_;
};

}  // namespace blastwall::http
