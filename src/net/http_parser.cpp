// Beast asserts that the last chunk of an empty body arrives in one piece, though it reads any split
// correctly.
#define BOOST_DISABLE_ASSERTS

#include <boost/beast/http/basic_parser.hpp>
#include <limits>
#include <utility>
#include <variant>

#include "base/text.hpp"
#include "net/http.hpp"

namespace blastwall::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr int kBadRequest = 400;
constexpr int kHeadTooLarge = 431;
constexpr std::size_t kMostFields = 500;

tl::unexpected<Failure> malformed(std::string_view cause, int status = kBadRequest) {
  return fail(std::string{cause}, HttpStatus{status});
}

struct Message {
  Head head;
  bool has_head = false;
  const HttpParser::OnBody* on_body = nullptr;
};

template <bool IsRequest>
class Reader final : public http::basic_parser<IsRequest> {
 public:
  explicit Reader(Message& message) : message_{message} {
    this->header_limit(kLongestHead);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    message_.head = {
        .method = std::string{method}, .target = std::string{target}, .is_version_1_0 = version == 10};
  }
  void on_response_impl(int status, Text reason, int version, error_code&) override {
    message_.head = {.status = status, .reason = std::string{reason}, .is_version_1_0 = version == 10};
  }
  void on_field_impl(http::field, Text name, Text value, error_code&) override {
    if (!message_.has_head) message_.head.fields.push_back({std::string{name}, std::string{value}});
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, Text, Text, error_code&) override {}
#endif
  void on_header_impl(error_code&) override { message_.has_head = true; }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text part, error_code&) override { return pass_on(part); }
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text part, error_code&) override { return pass_on(part); }
  void on_finish_impl(error_code&) override {}

  std::size_t pass_on(Text part) const {
    if (!part.empty()) (*message_.on_body)({part.data(), part.size()});
    return part.size();
  }

  Message& message_;
};

bool is_folded(std::string_view line) { return line.starts_with(' ') || line.starts_with('\t'); }

/// Small servers write heads that every client reads and Beast doesn't. Nobody else gets to read this one.
std::string tidied_reply_head(std::string_view head) {
  Strings lines;
  bool has_length = false;
  std::string length;
  for (std::string_view line : split(head, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    const bool is_length = lowercase(line.substr(0, line.find(':'))) == "content-length";
    if (is_length && std::exchange(has_length, true) && length == trim(line.substr(line.find(':') + 1)))
      continue;
    if (is_length) length = trim(line.substr(line.find(':') + 1));
    if (is_folded(line) && lines.size() > 1) {
      lines.back().append(" ").append(trim(line));
    } else if (!line.empty()) {
      lines.emplace_back(line);
    }
  }
  if (std::ranges::count(lines.at(0), ' ') == 1) lines[0] += ' ';
  return join(lines, "\r\n") + "\r\n\r\n";
}

/// What Beast lets pass, and another reader might not read alike.
Result<> check_head(const Head& head) {
  if (head.fields.size() > kMostFields) return malformed("it has more than 500 header fields", kHeadTooLarge);
  if (head.method.empty() && head.status < 100) return malformed("its status is below 100");
  const std::string_view length = head.value("Content-Length");
  if (head.count("Content-Length") > 1 || length.find_first_not_of("0123456789") != std::string_view::npos)
    return malformed("its Content-Length is not one number");
  if (head.count("Transfer-Encoding") == 0) return {};
  if (head.tokens("Transfer-Encoding") != Strings{"chunked"} || head.is_version_1_0)
    return malformed("its Transfer-Encoding is not just HTTP/1.1's chunked");
  if (head.count("Content-Length") > 0)
    return malformed("it has both a Content-Length and a Transfer-Encoding");
  return {};
}

}  // namespace

struct HttpParser::State {
  bool is_request() const { return reader.index() == 0; }
  /// The size of the head, or 0 if more must come. Beast would wait for ever on some faults.
  Result<std::size_t> measure_head(std::string_view input) {
    if (input[0] < 'A' || input[0] > 'Z') return malformed("it doesn't start as HTTP/1 does");
    input = input.substr(0, kLongestHead);
    for (std::size_t end = 0; (end = input.find('\n', line_start)) != std::string_view::npos;
         line_start = end + 1) {
      const bool has_return = input[end - 1] == '\r';
      if (is_request() && !has_return) return malformed("a line ends without a carriage return");
      if (end == line_start + (has_return ? 1 : 0)) return end + 1;
      if (is_request() && is_folded(input.substr(line_start))) return malformed("a header field is folded");
      if (line_start == 0 && input.substr(0, end).find("HTTP/1.") == std::string_view::npos)
        return malformed("it doesn't start as HTTP/1 does");
    }
    if (input.size() == kLongestHead) return malformed("its head is longer than 64 KiB", kHeadTooLarge);
    return 0;
  }

  Result<std::size_t> put(std::string_view input) {
    error_code error;
    const std::size_t used = std::visit(
        [&](auto& one) { return one->put(boost::asio::const_buffer{input.data(), input.size()}, error); },
        reader);
    if (error && error != http::error::need_more) return malformed("it is malformed: " + error.message());
    return used;
  }

  Message message;
  std::variant<std::unique_ptr<Reader<true>>, std::unique_ptr<Reader<false>>> reader;
  std::size_t line_start = 0;
};

HttpParser::HttpParser(Kind kind) : state_{std::make_unique<State>()} {
  if (kind == Kind::request) {
    state_->reader = std::make_unique<Reader<true>>(state_->message);
  } else {
    auto reader = std::make_unique<Reader<false>>(state_->message);
    reader->skip(kind == Kind::reply_without_body);
    state_->reader = std::move(reader);
  }
}

HttpParser::~HttpParser() = default;

Result<std::size_t> HttpParser::feed(std::string_view input, const OnBody& on_body) {
  if (input.empty()) return 0;
  state_->message.on_body = &on_body;
  if (!has_head()) {
    // Some clients end a body with a line break that is no part of it.
    if (input == "\r" || input.starts_with("\r\n")) return input.size() == 1 ? 0 : 2;
    BW_TRY(const std::size_t size, state_->measure_head(input));
    if (size == 0) return 0;
    input = input.substr(0, size);
    BW_CHECK(state_->is_request() ? state_->put(input) : state_->put(tidied_reply_head(input)));
    if (!has_head()) return malformed("its head is malformed");
    BW_CHECK(check_head(head()));
    return size;
  }
  std::size_t used = 0;
  while (used < input.size() && !is_done()) {
    BW_TRY(const std::size_t more, state_->put(input.substr(used)));
    if (more == 0 && input.size() - used > kLongestHead) return malformed("a chunk's frame is endless");
    if (more == 0) break;
    used += more;
  }
  return used;
}

bool HttpParser::finish() {
  error_code error;
  if (has_head()) std::visit([&](auto& one) { one->put_eof(error); }, state_->reader);
  return is_done();
}

bool HttpParser::has_head() const { return state_->message.has_head; }

bool HttpParser::is_done() const {
  return std::visit([](const auto& one) { return one->is_done(); }, state_->reader);
}

Head& HttpParser::head() { return state_->message.head; }

Framing HttpParser::framing() const {
  return std::visit(
      [](const auto& one) {
        if (one->chunked()) return Framing::chunks;
        if (one->need_eof()) return Framing::until_close;
        return one->content_length() ? Framing::length : Framing::none;
      },
      state_->reader);
}

bool HttpParser::keeps_alive() const {
  return std::visit([](const auto& one) { return one->keep_alive(); }, state_->reader);
}

}  // namespace blastwall::net
