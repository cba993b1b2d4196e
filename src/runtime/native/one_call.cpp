#include "runtime/native/one_call.hpp"

#include <fcntl.h>
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/loose_ends.hpp"
#include "policy/scratch_folder.hpp"
#include "runtime/native/sandbox.hpp"
#include "runtime/native/stray_work.hpp"
#include "wall/enter/failures.hpp"
#include "wall/enter/init.hpp"

namespace blastwall::native {
namespace {

/// With no namespaces, what a sandbox would have in memory is on disk for the length of the call.
struct FoldersOnDisk {
  const Policy& policy;
  LooseEnds loose_ends{policy.state_dir};
  std::optional<wall::PrivateFolder> private_folder;

  Result<> make() {
    for (const std::string& path : {policy.scratch, wall::PrivateFolder::path_for(policy)}) {
      BW_CHECK(loose_ends.add(LooseEnds::Kind::scratch_folder, path));
    }
    BW_TRY(wall::PrivateFolder folder, wall::PrivateFolder::hold(policy));
    private_folder.emplace(std::move(folder));
    if (contains(policy.write_roots, policy.scratch)) BW_CHECK(make_scratch_folder(policy.scratch));
    return {};
  }

  Result<> place(const wall::Script& script, wall::Task& task) const {
    if (script.path.empty()) return {};
    const std::string temporary = wall::PrivateFolder::path_for(policy) + "/tmp";
    BW_CHECK(make_folders(temporary));
    const bool is_granted =
        is_within_any(script.path, policy.write_roots) || is_within_any(script.path, policy.read_roots);
    BW_TRY(task.argv[1], wall::place_script({task.argv[1], script.text}, is_granted, temporary));
    return {};
  }

  ~FoldersOnDisk() {
    if (private_folder) [[maybe_unused]]
      const auto removed = remove_scratch_folder(policy.scratch);
  }
};

}  // namespace

Result<Ending> run_one_call(const Launch& launch, const wall::Spec& spec, CallContext* context) {
  BW_TRY(StreamRelay streams, StreamRelay::plan(launch.streams, spec));
  BW_TRY(Publisher publisher, Publisher::open(spec.policy, spec.has_namespaces));
  Supervisor supervisor{launch, streams, publisher};
  const Account account = current_account();
  // First, because making the task may put files there.
  FoldersOnDisk on_disk{spec.policy};
  if (const Result<> made = spec.has_namespaces ? Result<>{} : on_disk.make(); !made)
    return wall::with_remedy(made.error());
  wall::Task task;
  std::optional<wall::ReadyTask> ready;
  const auto prepare = [&](const ToolSettings& settings) -> Result<> {
    task = make_task(launch, spec, account, streams, supervisor, settings);
    if (const Result<> placed = spec.has_namespaces ? Result<>{} : on_disk.place(launch.script, task);
        !placed)
      return wall::with_remedy(placed.error());
    ready.emplace(task);
    return {};
  };
  BW_TRY(Sandbox sandbox,
         start_sandbox(
             launch, spec, {&account, streams.input_file()},
             on_disk.private_folder ? &*on_disk.private_folder : nullptr,
             [&](wall::Plan& plan, int channel) { wall::run_init(plan, *ready, channel); }, prepare));
  streams.on_started();

  const std::optional<wall::Message> last =
      supervisor.serve(sandbox.channel, sandbox.files.get(), sandbox.proxy.get());
  if (last && last->kind == wall::Message::Kind::failed)
    return wall::no_wall(*last, sandbox.plan->view, launch.cwd);
  if (context != nullptr && sandbox.files) {
    for (std::string& note : sandbox.files->finish()) context->note(std::move(note));
  }
  Result<Ending> ending = ending_of(last, launch.run, streams, supervisor);
  if (context == nullptr) return ending;
  if (auto note = spec.has_namespaces ? set_aside_stray_work(spec, supervisor.last_attached())
                                      : set_aside_stray_work(spec, open_folders_for_stray_work(spec)))
    context->note(std::move(*note));
  return ending;
}

Result<Ending> run_trial(const Policy& policy, Strings argv, bool has_namespaces) {
  BW_TRY(const Fd null, open_file("/dev/null", O_RDWR));
  Policy offline = policy;
  offline.published_ports.clear();
  offline.caches.clear();
  Counters counters;
  const LiveRun run{offline, counters, ProcessMarks{}};
  return run_one_call({run, std::move(argv), policy.workspace, {null.get(), null.get(), null.get()}},
                      {offline, counters, has_namespaces}, nullptr);
}

}  // namespace blastwall::native
