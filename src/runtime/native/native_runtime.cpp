#include "runtime/native/native_runtime.hpp"

#include <csignal>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/scratch_folder.hpp"
#include "runtime/native/host_probe.hpp"
#include "runtime/native/init.hpp"
#include "runtime/native/lasting/client.hpp"
#include "runtime/native/sandbox.hpp"

namespace blastwall {
namespace native {
namespace {

/// With no namespaces, what a sandbox would have in memory is on disk for the length of the call.
struct FoldersOnDisk {
  const Policy& policy;
  std::optional<PrivateFolder> private_folder;

  Result<> make(const Launch& launch, Task& task) {
    BW_TRY(PrivateFolder folder, PrivateFolder::hold(policy));
    private_folder.emplace(std::move(folder));
    if (contains(policy.write_roots, policy.scratch)) BW_CHECK(make_scratch_folder(policy.scratch));
    if (launch.script.path.empty()) return {};
    const std::string temporary = PrivateFolder::path_for(policy) + "/tmp";
    BW_CHECK(make_folders(temporary));
    const bool is_granted = is_within_any(launch.script.path, policy.write_roots) ||
                            is_within_any(launch.script.path, policy.read_roots);
    BW_TRY(task.argv[1], place_script({task.argv[1], launch.script.text}, is_granted, temporary));
    return {};
  }

  ~FoldersOnDisk() {
    if (private_folder) [[maybe_unused]]
      const auto removed = remove_scratch_folder(policy.scratch);
  }
};

Result<Ending> run_one_call(const Launch& launch) {
  BW_TRY(Plan plan, make_plan(launch));
  BW_TRY(StreamRelay streams, StreamRelay::plan(launch));
  BW_TRY(Publisher publisher, Publisher::open(launch.policy, launch.has_namespaces));
  Supervisor supervisor{launch, streams, publisher};
  const Account account = current_account();
  Task task = make_task(launch, account, streams, supervisor);
  FoldersOnDisk on_disk{launch.policy};
  if (const Result<> made = launch.has_namespaces ? Result<>{} : on_disk.make(launch, task); !made)
    return with_remedy(made.error());
  const ReadyTask ready{task};
  BW_TRY(Sandbox sandbox, start_sandbox(plan, launch, {&account, streams.input_file()},
                                        on_disk.private_folder ? &*on_disk.private_folder : nullptr,
                                        [&](int channel) { run_init(plan, ready, channel); }));
  streams.on_started();

  const std::optional<Message> last = supervisor.serve(sandbox.channel);
  if (!last) return Signalled{SIGKILL};
  if (last->kind == Message::Kind::failed) return no_wall(*last, plan.view, launch.cwd);
  Result<Ending> ending = ending_of(*last, launch, streams, supervisor);
  if (launch.when_over) launch.when_over();
  return ending;
}

}  // namespace
}  // namespace native

Result<Ending> NativeRuntime::run(const Launch& launch) const {
  return launch.minder != nullptr ? native::run_lasting_call(launch) : native::run_one_call(launch);
}

Result<> NativeRuntime::stand_by(const Launch& launch) const { return native::summon_steward(launch); }

bool NativeRuntime::has_sandbox(const Policy& policy) const { return native::has_lasting_sandbox(policy); }

void NativeRuntime::end_processes(const Policy& policy, const Counters& counters) const {
  native::end_lasting_processes(policy, counters);
}

std::vector<Capability> NativeRuntime::probe(const Policy& policy, bool has_namespaces) const {
  return native::probe_host(policy, has_namespaces);
}

}  // namespace blastwall
