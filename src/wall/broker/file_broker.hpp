#pragma once

#include <functional>
#include <thread>

#include "policy/change_keeper.hpp"
#include "wall/enter/message.hpp"
#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// A thread that receives a sandbox's trapped calls, and makes those that change files. It is in init's
/// parent because history must be out of the sandbox's reach, and because Yama lets only an ancestor read a
/// program's memory.
///
/// It takes these orders, and answers each with `go`, or with `note`:
/// - `call`: the call with the number in `detail` is about to start. With a `value`, no `call_over` follows;
/// - `call_over`: it has ended, and `value` says whether processes are left;
/// - `ask`: someone is about to read the history;
/// - `suspended`: it does nothing until the sender's next message.
class FileBroker {
 public:
  /// The plan must outlive it. `call` is the one that is about to start, or 0. Other processes can give
  /// orders at `socket`, if that is open.
  FileBroker(const Plan& plan, const ChangeKeepers& history, std::uint64_t call, Fd socket);
  FileBroker(const FileBroker&) = delete;
  FileBroker& operator=(const FileBroker&) = delete;
  ~FileBroker() { static_cast<void>(finish()); }

  /// Takes what came with init's `listener` message.
  void listen_on(const Attachments& attached) const;
  void begin_call(std::uint64_t call) const;
  /// For a call whose caller has gone without saying that it is over.
  void end_call(std::uint64_t call, bool leaves_processes) const;
  /// Meanwhile the plan, and the policy and the roots of history, may be changed.
  void pause_during(const std::function<void()>& work) const;
  /// Call it once the programs have gone. Returns notes for the user.
  [[nodiscard]] Strings finish();

 private:
  SocketPair orders_ = make_channel();
  Strings notes_;
  std::thread thread_;
};

}  // namespace blastwall::wall
