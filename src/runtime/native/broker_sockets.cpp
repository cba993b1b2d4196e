#include "runtime/native/broker_sockets.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "runtime/daemon_client.hpp"

namespace blastwall::native {
namespace {

constexpr const char* kAgentsBroker = "agent";

std::string folder_of(const Policy& policy) {
  return concat(policy.state_dir, "/live/", policy.run_id, ".files");
}

}  // namespace

BrokerSocket::BrokerSocket(const Policy& policy)
    : folder_{folder_of(policy)}, socket_{join_path(folder_, policy.lodging ? kAgentsBroker : new_uuid())} {}

BrokerSocket::~BrokerSocket() {
  socket_.remove();
  rmdir(folder_.c_str());
}

Fd BrokerSocket::listen() const {
  return socket_.lock().and_then([&](const Fd& lock) { return socket_.listen(lock); }).value_or(Fd{});
}

Strings tell_brokers(const LiveRun& run, const wall::Message& order, bool only_agents) {
  const std::string folder = folder_of(run.policy);
  Strings notes;
  for (const FolderEntry& entry : list_folder(folder)) {
    if (only_agents && entry.name != kAgentsBroker) continue;
    const Fd broker = ControlSocket{join_path(folder, entry.name)}.connect();
    Attachments attached;
    if (!wall::send_message(broker.get(), order) || !await_message(run, broker, &attached) || !attached[0])
      continue;
    const std::string text = read_all(attached[0], "the broker's notes", kMaxCallBytes).value_or("");
    for (const std::string_view note : split(text, '\0')) notes.emplace_back(note);
  }
  return notes;
}

void remove_broker_sockets(const Policy& policy) { static_cast<void>(remove_tree(folder_of(policy))); }

}  // namespace blastwall::native
