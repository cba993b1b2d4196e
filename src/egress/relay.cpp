#include "egress/relay.hpp"

#include "egress/masker.hpp"
#include "egress/proxy_context.hpp"

namespace blastwall::egress {
namespace {

using net::Flow;

/// The end of a message, which the masker holds back, must not wait for the next message.
constexpr std::chrono::milliseconds kLongestHold{50};

struct Direction {
  net::Stream& from;
  net::Stream& to;
  Masker* masker = nullptr;
  bool has_ended = false;

  bool wants_input() const { return !has_ended && !to.has_unsent(); }
  bool is_done() const { return has_ended && !to.has_unsent(); }

  Flow step() {
    if (to.flush() == Flow::broken) return Flow::broken;
    if (!wants_input()) return Flow::waiting;
    const Flow flow = from.take([this](std::string_view part) {
      masker != nullptr ? to.send(masker->feed(part)) : to.send(part);
      return part.size();
    });
    if (flow != Flow::ended) return flow;
    has_ended = true;
    if (masker != nullptr) to.send(masker->release());
    to.finish();
    return Flow::moved;
  }
};

}  // namespace

bool relay(net::Stream& client, net::Stream& server, const Strings& hidden) {
  Masker masker{hidden};
  Direction outward{client, server};
  Direction inward{server, client, hidden.empty() ? nullptr : &masker};
  client.reoffer();
  server.reoffer();
  bool may_hold = false;
  while (!outward.is_done() || !inward.is_done()) {
    const Flow out = outward.step();
    const Flow in = inward.step();
    // A server that has answered and left can't be written to, but its answer must still arrive.
    if (out == Flow::broken && server.flush() == Flow::broken) outward.has_ended = true;
    if (in == Flow::broken) client.drain(net::in(kPatience));
    if (in == Flow::broken || (out == Flow::broken && !outward.has_ended)) return false;
    may_hold |= in == Flow::moved && !hidden.empty();
    if (out == Flow::moved || in == Flow::moved || (outward.is_done() && inward.is_done())) continue;
    const net::Deadline deadline = net::in(may_hold ? kLongestHold : kLongestSilence);
    if (net::await({{client, outward.wants_input()}, {server, inward.wants_input()}}, deadline)) continue;
    if (std::exchange(may_hold, false)) {
      client.send(masker.release());
    } else if (outward.has_ended || inward.has_ended) {
      return false;
    }
  }
  return true;
}

}  // namespace blastwall::egress
