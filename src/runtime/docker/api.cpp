#include "runtime/docker/api.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <charconv>
#include <cstring>

#include "base/escaping.hpp"
#include "base/text.hpp"
#include "net/stream.hpp"

namespace blastwall::docker {
namespace {

constexpr int kOldestVersion = 40;
constexpr int kNewestVersion = 51;
constexpr std::size_t kLargestReply = std::size_t{8} << 20U;
constexpr std::chrono::seconds kPatienceWithPing{10};

/// Through a descriptor, because the path may be too long for an address.
Result<Fd> connect_to(const std::string& path) {
  const Fd place{open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (place) {
    Fd connection{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const timeval patience{.tv_sec = kPatienceWithPing.count()};
    setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    sockaddr_un address{.sun_family = AF_UNIX};
    concat("/proc/self/fd/", std::to_string(place.get())).copy(address.sun_path, sizeof address.sun_path - 1);
    if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return connection;
  }
  const int error = errno;
  return fail(concat("can't reach an engine at ", shown(path), ": ", strerror(error), "; ",
                     error == EACCES || error == EPERM
                         ? "join the group that owns that socket, or use a rootless engine"
                         : "start Docker or `podman system service`, or correct DOCKER_HOST"));
}

/// Leaves the unfinished line.
Result<> pass_lines(const Request& request, std::string& text) {
  const std::size_t whole = text.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view{text}.substr(0, whole), '\n')) {
    if (!trim(line).empty()) BW_CHECK(request.on_line(line));
  }
  text.erase(0, whole);
  return {};
}

Result<Reply> receive(net::SocketStream& stream, const Request& request, const std::string& engine) {
  auto deadline = net::in(request.patience);
  std::size_t searched = 0;
  auto reply = net::read_reply(stream, kLargestReply, [&](net::ApiReply& so_far) -> Result<> {
    if (request.on_line && so_far.is_success() && so_far.body.find('\n', searched) != kNowhere) {
      BW_CHECK(pass_lines(request, so_far.body));
      deadline = net::in(request.patience);
    }
    searched = so_far.body.size();
    if (request.is_cancelled && request.is_cancelled()) return fail("the call was cancelled");
    if (Clock::now() <= deadline) return {};
    return fail(concat(engine, " didn't answer in ", std::to_string(request.patience.count()),
                       " s; see its log, or restart it"));
  });
  if (const int error = reply ? 0 : reply.error().error_number(); error != 0)
    return fail(concat(engine, " ", reply.error().message,
                       error == EPROTO ? "; correct DOCKER_HOST" : "; see its log"));
  if (reply && request.on_line && reply->is_success()) BW_CHECK(pass_lines(request, reply->body += '\n'));
  return reply;
}

}  // namespace

std::uint64_t number_of(const Json& value) {
  return value.is_number_unsigned() ? value.get<std::uint64_t>() : 0;
}

std::string shown(std::string_view text) { return printable(shorten(trim(text), 600)); }

std::string in_url(std::string_view text) { return percent_encoded(text, "-._/:"); }

std::string complaint_in(const Reply& reply) {
  const auto& [head, body] = reply;
  const std::string message = text_at(parse_json(body).value_or(Json{}), "message");
  return concat(shown(message.empty() ? body : message), " (HTTP ", std::to_string(head.status), ")");
}

Result<Api> Api::reach(const std::string& socket) {
  Api api;
  api.socket_ = socket;
  BW_TRY(const Reply reply, api.send({.path = "/_ping", .patience = kPatienceWithPing}));
  const std::string engine = concat("the engine at ", shown(socket));
  if (!reply.is_success()) return fail(concat(engine, " refuses: ", complaint_in(reply)));
  const std::string_view theirs = reply.head.value("Api-Version");
  int minor = 0;
  if (theirs.starts_with("1.")) std::from_chars(theirs.data() + 2, theirs.data() + theirs.size(), minor);
  if (minor < kOldestVersion) {
    return fail(concat(engine, " offers ", theirs.empty() ? "no Engine API" : "API " + shown(theirs),
                       "; use Docker 19.03, Podman 4, or later"));
  }
  api.version_ = concat("1.", std::to_string(std::min(minor, kNewestVersion)));
  api.is_podman_ = reply.head.count("Libpod-Api-Version") > 0;
  return api;
}

Result<Fd> Api::begin(const Request& request) const {
  BW_TRY(Fd connection, connect_to(socket_));
  net::SocketStream stream{Fd{fcntl(connection.get(), F_DUPFD_CLOEXEC, 0)}};
  net::send_request(stream, request.method,
                    version_.empty() ? request.path : concat("/v", version_, request.path), request.body);
  stream.drain(net::in(request.patience));  // If this fails, so does the reading, which knows more.
  return connection;
}

Result<Reply> Api::send(const Request& request) const {
  BW_TRY(Fd connection, begin(request));
  net::SocketStream stream{std::move(connection)};
  return receive(stream, request, concat("the engine at ", shown(socket_)));
}

Result<Json> Api::ask(const Request& request, std::string_view purpose) const {
  const auto cannot = [&](std::string_view cause, int code = 0) {
    return fail(concat("can't ", purpose, ": ", cause), HttpStatus{code});
  };
  const Result<Reply> reply = send(request);
  if (!reply) return cannot(reply.error().message);
  if (!reply->is_success()) return cannot(complaint_in(*reply), reply->head.status);
  if (reply->body.empty()) return Json{};
  Result<Json> value = parse_json(reply->body);
  if (!value) return cannot("the engine's reply isn't JSON");
  return value;
}

}  // namespace blastwall::docker
