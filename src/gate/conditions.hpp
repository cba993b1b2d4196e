#pragma once

#include "gate/scene.hpp"

/// The conditions of the tripwires. The table in tripwires.cpp gives each its id and its wording.
namespace blastwall::condition {

/// One access to one location.
struct PathUse {
  const Touches& touches;
  const Location& location;
};

// On commands.
bool prints_stored_secret(const Command& command, const Scene& scene);
bool searches_environment(const Command& command, const Scene& scene);
bool erases_disk(const Command& command, const Scene& scene);
bool drops_database(const Command& command, const Scene& scene);
bool stops_machine(const Command& command, const Scene& scene);
bool changes_accounts(const Command& command, const Scene& scene);
bool edits_sudoers(const Command& command, const Scene& scene);
bool sets_id_bit(const Command& command, const Scene& scene);
bool sets_capability(const Command& command, const Scene& scene);
bool destroys_as_root(const Command& command, const Scene& scene);
bool opens_root_shell(const Command& command, const Scene& scene);
bool changes_kernel(const Command& command, const Scene& scene);
bool changes_crontab(const Command& command, const Scene& scene);
bool schedules_job(const Command& command, const Scene& scene);
bool installs_service(const Command& command, const Scene& scene);
bool changes_cloud_access(const Command& command, const Scene& scene);
bool changes_cluster_access(const Command& command, const Scene& scene);
bool serves_program(const Command& command, const Scene& scene);
bool joins_shell_to_network(const Command& command, const Scene& scene);

// On paths.
bool reads_credential(const PathUse& use, const Scene& scene);
bool reads_credential_folder(const PathUse& use, const Scene& scene);
bool reads_accounts(const PathUse& use, const Scene& scene);
bool reads_process_secrets(const PathUse& use, const Scene& scene);
bool wipes_folder(const PathUse& use, const Scene& scene);
bool writes_device(const PathUse& use, const Scene& scene);
bool touches_access_file(const PathUse& use, const Scene& scene);
bool writes_schedule(const PathUse& use, const Scene& scene);
bool writes_unit(const PathUse& use, const Scene& scene);
bool writes_startup_file(const PathUse& use, const Scene& scene);
bool writes_authorized_keys(const PathUse& use, const Scene& scene);

// On variables, services and hosts.
bool reads_secret(const ReadsVariable& variable, const Scene& scene);
bool changes_iam(const Invokes& invokes, const Scene& scene);
bool redirects_to_foreign_host(const Connects& connects, const Scene& scene);
bool reaches_foreign_host(const Connects& connects, const Scene& scene);

}  // namespace blastwall::condition
