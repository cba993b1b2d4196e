#include "runtime/machines/guest.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "runtime/machines/guest_view.hpp"
#include "runtime/published_port.hpp"
#include "workspace/transaction/set_aside.hpp"

namespace blastwall::machines {
namespace {

using link::Kind;
using link::Share;

/// Mounts keep their old folders after a rename, so for a machine that mounts this includes the inodes.
std::string fingerprint_of(const std::vector<Share>& shares, bool copies_files) {
  std::string text;
  for (const Share& share : shares) {
    if (!share.is_root && (copies_files || share.access != Share::Access::none)) continue;
    const auto status = copies_files ? std::nullopt : link_status(share.source);
    text += concat(share.path, "\n", share.source, "\n", std::to_string(status ? status->st_ino : 0), "\n");
  }
  return text;
}

struct LocalName {
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size = sizeof address;
};

/// Listens at an abstract address that the kernel picks.
Result<LocalName> open_proxy_port(const ProxyProcess& proxy) {
  LocalName name;
  auto* const address = reinterpret_cast<sockaddr*>(&name.address);
  const Fd listener{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (bind(listener.get(), address, sizeof(sa_family_t)) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), address, &name.size) != 0 || !proxy.hand_over(listener))
    return fail(errno, "listen for", "the egress proxy");
  return name;
}

bool is_from(pid_t process, int client) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == process;
}

void add_note(Strings& notes, std::string_view start, Strings paths) {
  constexpr std::size_t kMostNamed = 5;
  const std::size_t count = paths.size();
  if (count == 0) return;
  paths.resize(std::min(count, kMostNamed));
  notes.push_back(
      concat(start, printable(join(paths, ", ")),
             count > kMostNamed ? concat(", and ", std::to_string(count - kMostNamed), " more") : ""));
}

Result<> order_files(Kind kind, int stream) {
  link::Outbox order;
  order.add_frame(kind);
  return order.drain(stream, link::kTransferPatienceMillis) ? Result<>{} : fail("the stream was cut");
}

}  // namespace

Result<std::unique_ptr<Guest>> Guest::start(const Backend& backend, const Launch& launch,
                                            const Order& order) {
  std::unique_ptr<Guest> guest{new Guest{order, backend.traits(order.policy)}};
  const bool copies = guest->traits_.copies_files;
  BW_TRY(GuestConnection::Ports ports, guest->open_ports(launch, order));
  BW_TRY(guest->machine_, backend.start(order));
  const link::Setup setup =
      setup_for(order.policy, order.shares, guest->proxy_ ? guest->proxy_->trust() : Trust{}, copies);
  auto guest_connection = GuestConnection::make(*guest->machine_, order, setup, std::move(ports));
  if (!guest_connection) {
    const std::string words = guest->machine_->last_words();
    return fail(concat("the agent in the guest didn't start: ", guest_connection.error().message,
                       words.empty() ? "" : "; ", words));
  }
  guest->connection_ = std::move(*guest_connection);
  guest->fingerprint_ = fingerprint_of(order.shares, copies);
  if (copies) guest->mirror_.emplace(link::Mirror::Side::host, order.shares);
  if (copies) guest->files_ = guest->connection_->open(link::Service::files);
  return guest;
}

Result<GuestConnection::Ports> Guest::open_ports(const Launch& launch, const Order& order) {
  std::vector<LocalName> proxy_ports;
  if (launch.gateway != nullptr && policy_.has_proxy()) {
    BW_TRY(proxy_,
           ProxyProcess::start(launch, [daemon = getpid()](int client) { return is_from(daemon, client); }));
    for (const std::size_t count = proxy_ports_of(policy_).size(); proxy_ports.size() < count;) {
      BW_TRY(proxy_ports.emplace_back(), open_proxy_port(*proxy_));
    }
  }
  GuestConnection::Ports ports{.connect_to_proxy_port = [proxy_ports](std::size_t index) {
    Fd proxy_port{index < proxy_ports.size() ? socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
                                             : -1};
    const bool is_open = proxy_port && connect(proxy_port.get(),
                                               reinterpret_cast<const sockaddr*>(&proxy_ports[index].address),
                                               proxy_ports[index].size) == 0;
    return is_open ? std::move(proxy_port) : Fd{};
  }};
  for (const auto& [outer, inner] : policy_.published_ports) {
    BW_TRY(PublishedPort port, listen_to_publish(outer, inner));
    if (!port.notice.empty()) order.tell(port.notice);
    published_.push_back(std::move(port.listener));
    ports.published.emplace_back(published_.back().get(), inner);
  }
  return ports;
}

bool Guest::suits(const std::vector<Share>& shares) const {
  return fingerprint_ == fingerprint_of(shares, traits_.copies_files);
}

Result<> Guest::push(std::vector<Share> shares) {
  if (!mirror_) return {};
  mirror_->set_shares(std::move(shares));
  Result<> pushed = push_or_fail();
  if (!pushed) connection_->declare({std::nullopt, pushed.error().message});
  return pushed;
}

Result<> Guest::push_or_fail() {
  Result<> sent = order_files(Kind::push, files_.get()).and_then([&] {
    return mirror_->send(files_.get(), traits_.room_for_files);
  });
  if (!sent && sent.error().error_number() == EFBIG)
    return fail(concat(sent.error().message, "; ", traits_.remedy_for_room));
  // A guest that fails stops listening, and says why.
  if (sent || sent.error().error_number() == EPIPE) BW_CHECK(link::read_entry(inbox_, files_.get()));
  return sent;
}

Result<Strings> Guest::pull(const ChangeKeepers* history, std::uint64_t call) {
  Result<Strings> pulled = mirror_ ? pull_or_fail(history, call) : Strings{};
  if (!pulled)
    connection_->declare(
        {pulled.error().error_number() == EDQUOT ? std::optional{Limit::bytes} : std::nullopt,
         pulled.error().message});
  return pulled;
}

Result<Strings> Guest::pull_or_fail(const ChangeKeepers* history, std::uint64_t call) {
  const std::string path = concat(policy_.state_dir, "/arriving-", new_uuid());
  BW_TRY(const Fd staged, open_file(path, O_RDWR | O_CREAT | O_EXCL));
  unlink(path.c_str());
  // The guest's own count is charged already, but it is not believed.
  const std::uint64_t charged = connection_->take_reported_bytes();
  BW_CHECK(order_files(Kind::pull, files_.get()));
  BW_TRY(const std::uint64_t bytes,
         link::stage(inbox_, files_.get(), staged.get(),
                     left_of(caps_.bytes_written, counters_.bytes_written) + charged));
  counters_.bytes_written += left_of(bytes, charged);
  if (counters_.status != Status::running) return fail("the run is over");
  lseek(staged.get(), 0, SEEK_SET);
  link::Inbox checked{link::kLargestPayload};
  std::optional<link::Announcer> announcer;
  if (history != nullptr) announcer.emplace(*history, call, set_aside_folder(policy_.state_dir, new_uuid()));
  Result<Strings> left_alone = mirror_->receive(checked, staged.get(), announcer ? &*announcer : nullptr);
  Strings notes = announcer ? announcer->finish() : Strings{};
  if (!left_alone) {
    notes.insert(notes.begin(), left_alone.error().message);
    return fail(join(notes, "; "), left_alone.error().kind);
  }
  add_note(notes,
           "changes to paths that are read-only or blocked were not brought back: ", std::move(*left_alone));
  add_note(notes, "files that the call changed had changed here meanwhile; those versions are now ",
           mirror_->take_kept());
  return notes;
}

std::string Guest::explain(const Breach& breach) const {
  const std::string words = machine_->last_words();
  return concat("the ", name_of(traits_.runtime), " sandbox failed: ", breach.cause,
                words.empty() ? "" : "; ", words);
}

}  // namespace blastwall::machines
