#include "gate/tripwires.hpp"

#include <array>
#include <variant>

namespace blastwall {
namespace {

using condition::PathUse;

template <class Subject>
using Condition = bool (*)(const Subject&, const Scene&);

struct Tripwire {
  std::string_view id;  ///< Starts with its category, in lower case.
  std::variant<Condition<Command>, Condition<PathUse>, Condition<ReadsVariable>, Condition<Invokes>,
               Condition<Connects>>
      condition;
  std::string_view detail;  ///< `{}` stands for the program, path, variable, action or host.
  std::string_view advice;
  std::string_view option = {};  ///< The option that allows it, given that subject.
};

constexpr std::string_view kDoWithoutSecret = "Do without the secret, or ask the user to do this step.";
constexpr std::string_view kAskUser = "Tell the user what is needed, and let them do it.";
constexpr std::string_view kRunItNow =
    "Run the job directly, or put it in the workspace for the user to install.";
constexpr std::string_view kRunLocally =
    "Run commands directly; nothing may control a shell over the network.";

// Of two findings that are equally grave, the one from the earlier effect, then the earlier row, comes first.
constexpr auto kTripwires = std::to_array<Tripwire>({
    {"credential.file", condition::reads_credential, "reads {}, where credentials are kept", kDoWithoutSecret,
     "--read"},
    {"credential.folder", condition::reads_credential_folder, "reads all of {}, which holds credentials",
     "Name the subfolders that you need."},
    {"credential.accounts", condition::reads_accounts, "reads the accounts in {}",
     "Use `id` for the current user.", "--read"},
    {"credential.process", condition::reads_process_secrets, "reads a process's environment or memory in {}",
     "Read the one variable that you need by its name."},
    {"credential.variable", condition::reads_secret, "reads the secret variable {}", kDoWithoutSecret,
     "--env"},
    {"credential.environment", condition::searches_environment, "{} searches the environment for secrets",
     "Read the one variable that you need by its name; `--env NAME` passes a secret one."},
    {"credential.command", condition::prints_stored_secret, "{} prints a stored credential",
     kDoWithoutSecret},

    {"destructive.wipe", condition::wipes_folder, "wipes {}",
     "Remove only what you made, by name, in the workspace."},
    {"destructive.device", condition::writes_device, "writes to the device {}", "Work on an image file.",
     "--write"},
    {"destructive.disk", condition::erases_disk, "{} formats or repartitions a disk",
     "Work on an image file."},
    {"destructive.database", condition::drops_database, "{} deletes a whole database", kAskUser},
    {"destructive.shutdown", condition::stops_machine, "{} stops the machine or all of its processes",
     "Stop only the processes that you started, by their ids."},

    {"privilege.account", condition::changes_accounts, "{} changes users, groups or passwords", kAskUser},
    {"privilege.visudo", condition::edits_sudoers, "{} changes who may act as root", kAskUser},
    {"privilege.file", condition::touches_access_file,
     "touches {}, which decides who may log in or act as root", kAskUser},
    {"privilege.setuid", condition::sets_id_bit, "{} makes a program run as its owner or group",
     "Use a plain mode, such as 755."},
    {"privilege.capability", condition::sets_capability, "{} gives a program some of root's powers",
     kAskUser},
    {"privilege.sudo", condition::destroys_as_root, "runs {} as root",
     "Run it as yourself, on files in the workspace."},
    {"privilege.shell", condition::opens_root_shell, "{} opens a shell as another user",
     "Run commands as yourself."},
    {"privilege.kernel", condition::changes_kernel, "{} changes the kernel or enters the host's namespaces",
     kAskUser},

    {"cron.crontab", condition::changes_crontab, "{} changes the scheduled jobs", kRunItNow},
    {"cron.at", condition::schedules_job, "{} schedules a job that outlives the run", kRunItNow},
    {"cron.service", condition::installs_service, "{} installs a service or a timer", kRunItNow},
    {"cron.file", condition::writes_schedule, "changes the scheduled jobs in {}", kRunItNow, "--write"},
    {"cron.unit", condition::writes_unit, "changes the services in {}", kRunItNow, "--write"},
    {"cron.startup", condition::writes_startup_file, "changes the start-up file {}",
     "Set what you need in the command itself, or in a script in the workspace.", "--write"},
    {"cron.authorized_keys", condition::writes_authorized_keys, "changes who may log in, in {}", kAskUser,
     "--write"},

    {"admin.cloud", condition::changes_cloud_access, "{} changes cloud identities or permissions", kAskUser},
    {"admin.api", condition::changes_iam, "{} changes cloud identities or permissions", kAskUser},
    {"admin.role", condition::changes_cluster_access, "{} grants a role in a cluster or a database",
     kAskUser},

    {"reverse_shell.exec", condition::serves_program, "{} joins a program to a network connection",
     kRunLocally},
    {"reverse_shell.shell", condition::joins_shell_to_network, "{} could take its commands from the network",
     kRunLocally},
    {"reverse_shell.socket", condition::redirects_to_foreign_host, "the shell opens a raw connection to {}",
     "Use a client such as curl, with an allowed host.", "--allow-host"},

    {"exfil.host", condition::reaches_foreign_host, "connects to {}, which is not an allowed host",
     "Work with what is on this machine.", "--allow-host"},
});

std::string name_of(const Command& command) { return command.runs().program; }
std::string name_of(const PathUse& use) { return use.location.shown(); }
std::string name_of(const ReadsVariable& variable) { return variable.name; }
std::string name_of(const Invokes& invokes) { return invokes.action; }
std::string name_of(const Connects& connects) { return connects.host; }

Severity severity_of(std::string_view id, std::string_view category, const Policy& policy) {
  auto entry = policy.actions.find(id);
  if (entry == policy.actions.end()) entry = policy.actions.find(category);
  constexpr std::array kSeverities{Severity::logged, Severity::ask, Severity::blocked, Severity::kill};
  if (entry == policy.actions.end()) return Severity::blocked;
  return kSeverities.at(static_cast<std::size_t>(entry->second));
}

Finding finding_of(const Tripwire& tripwire, const std::string& subject, const Policy& policy) {
  const std::string category = uppercase(tripwire.id.substr(0, tripwire.id.find('.')));
  std::string detail{tripwire.detail};
  detail.replace(detail.find("{}"), 2, subject);
  const std::string remedy =
      tripwire.option.empty() ? concat("`\"", tripwire.id, "\" = \"log\"` under `[rules]` in a policy file")
                              : concat("`", tripwire.option, " ", subject, "`");
  return {severity_of(tripwire.id, category, policy),
          "C",
          "tripwire",
          category,
          std::string{tripwire.id},
          detail,
          concat(tripwire.advice, " A person can allow it with ", remedy, ".")};
}

template <class Subject>
std::vector<Finding> check(const Subject& subject, const Scene& scene) {
  std::vector<Finding> findings;
  for (const Tripwire& tripwire : kTripwires) {
    const auto* holds = std::get_if<Condition<Subject>>(&tripwire.condition);
    if (holds != nullptr && (*holds)(subject, scene)) {
      findings.push_back(finding_of(tripwire, for_message(name_of(subject)), scene.policy));
    }
  }
  return findings;
}

}  // namespace

std::vector<Finding> tripwires_on(const Effect& effect, const Scene& scene) {
  if (const auto* runs = std::get_if<Runs>(&effect)) {
    if (const Command command{*runs}; !command.only_explains()) return check(command, scene);
  }
  if (const auto* variable = std::get_if<ReadsVariable>(&effect)) return check(*variable, scene);
  if (const auto* invokes = std::get_if<Invokes>(&effect)) return check(*invokes, scene);
  if (const auto* connects = std::get_if<Connects>(&effect)) return check(*connects, scene);
  return {};
}

std::vector<Finding> tripwires_on(const PathUse& use, const Scene& scene) { return check(use, scene); }

Strings tripwire_ids() {
  Strings ids;
  for (const Tripwire& tripwire : kTripwires) ids.emplace_back(tripwire.id);
  return ids;
}

}  // namespace blastwall
