#include "runtime/native/parting_callers.hpp"

namespace blastwall::native {

void PartingCallers::add(const wall::FileBroker& files, const wall::Message& over, Fd socket) {
  callers_.push_back({&files, over, std::move(socket)});
}

void PartingCallers::add_events(std::vector<pollfd>& events) const {
  for (const Caller& caller : callers_) events.push_back({caller.socket.get(), POLLIN, 0});
}

void PartingCallers::hear() {
  std::erase_if(callers_, [&](const Caller& caller) {
    pollfd event{caller.socket.get(), POLLIN, 0};
    if (caller.socket && poll(&event, 1, 0) <= 0) return false;
    // A signal for the program may have come too late.
    if (const auto message = wall::receive_message(event.fd))
      return message->kind == wall::Message::Kind::call_over;
    caller.files->end_call(static_cast<std::uint64_t>(caller.over.detail), caller.over.value != 0);
    return true;
  });
}

void PartingCallers::forget(const wall::FileBroker* files) {
  std::erase_if(callers_, [&](const Caller& caller) { return caller.files == files; });
}

}  // namespace blastwall::native
