#include "runtime/link/multiplexer.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace blastwall::link {
namespace {

constexpr std::size_t kMostChannels = 1024;
constexpr std::size_t kNumberBytes = 4;
/// Past this, sockets aren't read until the link has caught up.
constexpr std::size_t kBusyBacklog = std::size_t{1} << 20;
/// Only a peer that asks and never listens causes this much.
constexpr std::size_t kHopelessBacklog = std::size_t{16} << 20;

std::size_t window_of(Service service) {
  if (service == Service::files) return std::size_t{4} << 20;
  return service == Service::call ? std::size_t{1} << 20 : std::size_t{256} << 10;
}

std::string spelt(std::size_t number) {
  std::string bytes;
  for (std::size_t place = kNumberBytes; place-- > 0;) bytes += static_cast<char>(number >> (8 * place));
  return bytes;
}

std::uint32_t number_at(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(0, kNumberBytes))
    number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace

StreamPair make_stream_pair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data());
  return {Fd{ends[0]}, Fd{ends[1]}};
}

Multiplexer::Multiplexer(Side side, int input, int output, Inbox inbox, Handlers handlers)
    : input_{input},
      output_{output},
      inbox_{std::move(inbox)},
      handlers_{std::move(handlers)},
      next_id_{side == Side::host ? 0U : 1U} {
  make_non_blocking(input_);
  make_non_blocking(output_);
}

void Multiplexer::add_channel(const Opening& opening, Fd socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const std::size_t window = window_of(opening.service);
  channels_[opening.channel] = {std::move(socket), window, window, window};
}

bool Multiplexer::attach(Fd socket, Service service, std::uint16_t number) {
  if (!socket || channels_.size() >= kMostChannels) return false;
  const Opening opening{std::exchange(next_id_, next_id_ + 2), service, number};
  add_channel(opening, std::move(socket));
  outbox_.add_record(Kind::open, opening);
  return true;
}

Fd Multiplexer::open(Service service) {
  StreamPair pair = make_stream_pair();
  return attach(std::move(pair.ours), service) ? std::move(pair.theirs) : Fd{};
}

void Multiplexer::send(Kind kind, std::uint32_t id, std::string_view rest) {
  outbox_.add_frame(kind, spelt(id), rest);
}

void Multiplexer::add_events(std::vector<pollfd>& events) {
  outbox_.flush(output_);
  events.push_back({input_, POLLIN, 0});
  events.push_back({outbox_.size() > 0 ? output_ : -1, POLLOUT, 0});
  polled_.clear();
  for (const auto& [id, channel] : channels_) {
    const bool reads = !channel.has_ended && channel.may_send > 0 && outbox_.size() < kBusyBacklog;
    const auto wanted =
        static_cast<short>((reads ? POLLIN : 0) | (channel.to_socket.size() > 0 ? POLLOUT : 0));
    if (wanted == 0) continue;
    events.push_back({channel.socket.get(), wanted, 0});
    polled_.push_back(id);
  }
}

Result<> Multiplexer::pump(std::span<const pollfd> events) {
  for (std::size_t index = 0; index < polled_.size(); ++index) {
    const auto found = channels_.find(polled_[index]);
    if (events[index + 2].revents == 0 || found == channels_.end()) continue;
    read_socket(found->first, found->second);
    if (write_socket(found->first, found->second)) channels_.erase(found);
  }
  const bool is_open = events[0].revents == 0 || inbox_.fill(input_);
  while (true) {
    BW_TRY(const std::optional<Frame> frame, inbox_.next());
    if (!frame) break;
    if (!hear(*frame)) return fail("a frame makes no sense");
  }
  if (!is_open || !outbox_.flush(output_)) return fail("the stream was cut", Errno{EPIPE});
  if (outbox_.size() > kHopelessBacklog) return fail("it has stopped listening");
  return {};
}

bool Multiplexer::hear_opening(const Frame& frame) {
  const auto opening = frame.as<Opening>();
  if (!opening || opening->channel % 2 == next_id_ % 2 || channels_.contains(opening->channel)) return false;
  Fd socket = channels_.size() < kMostChannels ? handlers_.on_open(*opening) : Fd{};
  socket ? add_channel(*opening, std::move(socket)) : send(Kind::close, opening->channel);
  return true;
}

bool Multiplexer::hear(const Frame& frame) {
  if (frame.kind == Kind::open) return hear_opening(frame);
  if (!contains(std::array{Kind::data, Kind::credit, Kind::end, Kind::close}, frame.kind))
    return handlers_.on_frame(frame);
  if (frame.payload.size() < kNumberBytes) return false;
  const auto found = channels_.find(number_at(frame.payload));
  if (found == channels_.end()) return true;  // It crossed our `close`.
  Channel& channel = found->second;
  const std::string_view rest = frame.payload.substr(kNumberBytes);
  if (frame.kind == Kind::data) {
    if (channel.has_peer_ended || rest.size() > channel.may_receive) return false;
    channel.may_receive -= rest.size();
    if (!channel.is_deaf) channel.to_socket.add(rest);
  }
  if (frame.kind == Kind::credit)
    channel.may_send = std::min(channel.may_send + number_at(rest), channel.window);
  channel.has_peer_ended |= frame.kind == Kind::end || frame.kind == Kind::close;
  if (frame.kind == Kind::close) channel.has_peer_closed = channel.has_ended = true;
  if (write_socket(found->first, channel)) channels_.erase(found);
  return true;
}

void Multiplexer::read_socket(std::uint32_t id, Channel& channel) {
  if (channel.has_ended || channel.may_send == 0 || outbox_.size() >= kBusyBacklog) return;
  std::array<char, kPieceSize> buffer;
  const ssize_t count =
      recv(channel.socket.get(), buffer.data(), std::min(buffer.size(), channel.may_send), MSG_DONTWAIT);
  if (count > 0) {
    channel.may_send -= static_cast<std::size_t>(count);
    send(Kind::data, id, {buffer.data(), static_cast<std::size_t>(count)});
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    channel.has_ended = true;
    channel.is_deaf |= count < 0;
    send(Kind::end, id);
  }
}

bool Multiplexer::write_socket(std::uint32_t id, Channel& channel) {
  channel.is_deaf |= !channel.to_socket.flush(channel.socket.get());
  const std::size_t delivered = channel.window - channel.may_receive - channel.to_socket.size();
  if (delivered >= channel.window / 4 && !channel.has_peer_ended) {
    channel.may_receive += delivered;
    send(Kind::credit, id, spelt(delivered));
  }
  if (channel.has_peer_ended && channel.to_socket.size() == 0 && !std::exchange(channel.is_shut, true))
    shutdown(channel.socket.get(), SHUT_WR);
  if (!channel.has_ended || (!channel.is_shut && !channel.is_deaf)) return false;
  if (!channel.has_peer_closed) send(Kind::close, id);
  return true;
}

}  // namespace blastwall::link
