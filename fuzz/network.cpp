// The parsers that read what passes through the proxies.

#include "base/escaping.hpp"
#include "base/host.hpp"
#include "egress/masker.hpp"
#include "egress/names.hpp"
#include "egress/opening.hpp"
#include "egress/prices.hpp"
#include "egress/socks.hpp"
#include "egress/usage_meter.hpp"
#include "net/http.hpp"
#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

using net::HttpParser;

void check_host(const Host& host) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789-_.:";
  require(!host.name.empty() && host.name.size() <= 253, "a name has a length that DNS allows");
  require(host.name.find_first_not_of(kPlain) == std::string::npos, "a name is plain");
  require(parse_host(host.text()) == host, "a host has one spelling");
  require(host.address.has_value() == Address::read(host.name).has_value(), "no name passes for an address");
  require(!host.address || !host.address->is_public() || !host.is_loopback(), "the loopback is not public");
}

std::vector<std::string_view> pieces_of(std::string_view input, std::size_t size) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < input.size(); start += size)
    pieces.push_back(input.substr(start, size));
  return pieces;
}

std::size_t small_size(std::string_view input) { return 1 + (input.size() % 7); }

struct Message {
  std::string head;
  std::string body;
  std::size_t size = 0;
  bool operator==(const Message&) const = default;
};

/// Nothing unless it is whole and well formed.
std::optional<Message> read_message(HttpParser::Kind kind, std::string_view input, std::size_t piece_size) {
  HttpParser parser{kind};
  Message message;
  for (std::size_t arrived = 0; !parser.is_done();) {
    const std::string_view unread = input.substr(message.size, arrived - message.size);
    const auto used = parser.feed(unread, [&](std::string_view part) { message.body += part; });
    if (!used) return std::nullopt;
    require(*used <= unread.size(), "a parser uses only what it was given");
    message.size += *used;
    if (*used > 0) continue;
    if (arrived == input.size() && !parser.finish()) return std::nullopt;
    arrived = std::min(arrived + piece_size, input.size());
  }
  message.head = parser.head().text();
  const auto breaks = static_cast<std::size_t>(std::ranges::count(message.head, '\r') +
                                               std::ranges::count(message.head, '\n'));
  require(breaks == 2 * (parser.head().fields.size() + 2), "no part of a head holds a line break");
  return message;
}

std::uint64_t cost_in_pieces(std::string_view input, std::size_t size) {
  const Policy policy;
  egress::UsageMeter meter{policy, "POST", "/v1/messages"};
  for (const std::string_view piece : pieces_of(input, size)) meter.on_request_body(piece);
  meter.on_reply_head(200, "");
  for (const std::string_view piece : pieces_of(input, size)) meter.on_reply_body(piece);
  return meter.cost_micros();
}

}  // namespace

void host(std::string_view input) {
  if (const auto parsed = parse_host(input)) check_host(*parsed);
  if (const auto endpoint = parse_authority(input)) {
    check_host(endpoint->host);
    require(parse_authority(endpoint->text()) == *endpoint, "an endpoint has one spelling");
  }
  require(percent_decoded(input).size() <= input.size(), "decoding never lengthens");
}

void socks(std::string_view input) {
  namespace protocol = egress::socks;
  require(protocol::greeting_size(input) <= input.size(), "a greeting lies within its input");
  const std::size_t size = protocol::message_size(input);
  require(size <= input.size(), "a message lies within its input");
  require(size == 0 || protocol::message_size(input.substr(0, size - 1)) == 0,
          "a message needs all its bytes");
  if (const auto endpoint = protocol::read_request(input.substr(0, size))) {
    check_host(endpoint->host);
    require(protocol::read_request(protocol::request_for(*endpoint)) == *endpoint,
            "a request is passed on as it was read");
  }
}

void dns(std::string_view input) {
  const auto query = egress::NameQuery::read(input);
  if (!query) return;
  if (query->host) check_host(*query->host);
  require(input.starts_with(query->message), "a question lies within its input");
  require(!egress::NameQuery::read(query->reply(kLoopback4)), "a reply is never taken for a query");
}

void hello(std::string_view input) {
  const auto opening = egress::read_opening(input);
  if (opening && opening->server_name) check_host(*opening->server_name);
  const auto early = egress::read_opening(input.substr(0, input.size() * 2 / 3));
  if (!early) require(!opening, "more bytes never mend a hello");
  if (early && early->kind == egress::Opening::Kind::tls)
    require(opening && opening->server_name == early->server_name,
            "more bytes never change the server's name");
}

void http(std::string_view input) {
  for (const auto kind : {HttpParser::Kind::request, HttpParser::Kind::reply}) {
    const auto message = read_message(kind, input, input.size());
    require(read_message(kind, input, small_size(input)) == message,
            "a message is the same however it is cut");
    if (!message) continue;
    HttpParser next{kind};
    const auto used = next.feed(message->head, {});
    require(used == message->head.size() && next.head().text() == message->head,
            "a head is passed on as it was read");
  }
}

void masker(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  std::string list{input.substr(0, end)};
  std::erase_if(list, [](unsigned char c) { return c < ' ' || c == '*'; });
  Strings secrets;
  for (const std::string_view secret : split(list, ' ')) secrets.emplace_back(secret);
  const std::string_view text = input.substr(end);

  egress::Masker stream{secrets};
  std::string masked;
  for (const std::string_view piece : pieces_of(text, small_size(input))) masked += stream.feed(piece);
  masked += stream.release();
  require(
      std::ranges::equal(masked, text, [](char shown, char real) { return shown == real || shown == '*'; }),
      "nothing changes but to a star");
  for (const std::string& secret : secrets)
    require(masked.find(secret) == std::string::npos, "no secret is left, however the text is cut");
}

void usage(std::string_view input) {
  const std::uint64_t cost = cost_in_pieces(input, input.size());
  require(cost <= egress::kMaxCostMicros, "a cost is bounded");
  require(cost_in_pieces(input, small_size(input)) == cost, "a cost is the same however the bodies are cut");
}

}  // namespace blastwall::fuzz
