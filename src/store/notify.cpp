#include "store/notify.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <ctime>

#include "base/child.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "policy/host_git.hpp"
#include "policy/notify_command.hpp"
#include "policy/policy_json.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr std::array<std::string_view, 3> kAlertNames{"waiting", "killed", "cap"};
constexpr int kTallyVersion = 1;
constexpr std::size_t kMostAlertsInMinute = 5;
constexpr std::size_t kLongestAlert = 500;
/// What a notifier needs to find the person. Others, such as PYTHONPATH, could lead it to the run's code.
constexpr std::string_view kVariablesOfNotifier =
    "HOME USER LOGNAME LANG LC_ALL DISPLAY XAUTHORITY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS "
    "XDG_RUNTIME_DIR "
    "PULSE_SERVER TMUX TMUX_PANE WSL_INTEROP http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY";

/// Counts by workspace, so that runs of one call are bounded too. Each kind has its own count, so no flood of
/// refusals hides a kill.
Result<bool> may_alert(const Policy& policy, std::string_view event, const std::string& message) {
  const std::string folder = policy.state_dir + "/notified";
  BW_CHECK(make_folders(folder));
  const std::string path = concat(folder, "/", sha256_hex(policy.workspace), "-", event);
  BW_TRY(const Fd file, open_file(path, O_RDWR | O_CREAT));
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) return false;
  BW_TRY(const std::string text, read_all(file, path, std::size_t{1} << 16U));
  const std::time_t minute = std::time(nullptr) / 60;
  Json tally = parse_json(text).value_or(Json{});
  if (member_at(tally, "version") != kTallyVersion || member_at(tally, "minute") != minute ||
      !member_at(tally, "sent").is_array())
    tally = {{"version", kTallyVersion}, {"minute", minute}, {"sent", Json::array()}};
  const Json digest = sha256_hex(policy.run_id + message);
  const bool is_due = tally["sent"].size() < kMostAlertsInMinute && !contains(tally["sent"], digest);
  tally["sent"].push_back(digest);
  const bool is_counted = is_due && ftruncate(file.get(), 0) == 0 && lseek(file.get(), 0, SEEK_SET) == 0 &&
                          write_all(file.get(), to_line(tally));
  flock(file.get(), LOCK_UN);  // A fork may have a copy of the descriptor.
  return is_counted;
}

Result<> start_notifier(const Policy& policy, std::string_view event, const std::string& message) {
  Strings environment{"PATH=" + join(trusted_folders(policy, variable("PATH")), ":"),
                      concat("BLASTWALL_EVENT=", event), "BLASTWALL_RUN_ID=" + policy.run_id,
                      "BLASTWALL_MESSAGE=" + message, "BLASTWALL_STATE_DIR=" + policy.state_dir};
  for (const std::string_view name : split(kVariablesOfNotifier, ' ')) {
    if (const std::string value = variable(std::string{name}); !value.empty())
      environment.push_back(concat(name, "=", value));
  }
  const Json fields{
      {"event", event}, {"run_id", policy.run_id}, {"workspace", policy.workspace}, {"message", message}};
  BW_TRY(const Fd input, memory_file(to_line(fields) + "\n"));
  BW_TRY(const Fd nowhere, open_file("/dev/null", O_WRONLY));
  const Spawning what{.program = policy.notify[0],
                      .argv = policy.notify,
                      .files = {input.get(), nowhere.get(), nowhere.get()},
                      .environment = std::move(environment),
                      .cwd = "/",
                      .is_detached = true};
  // Through a fork, so that this process is left with no child.
  BW_TRY(const Child middle, Child::fork([&] { static_cast<void>(spawn(what)); }));
  middle.wait();
  return {};
}

std::optional<Alert> alert_of_row(const Json& row) {
  const Json& metadata = row.at("metadata_json");
  if (row.at("enforced") != true) return std::nullopt;
  if (row.at("killrun_triggered") == true) return Alert::killed;
  if (row.at("violation_type") == "cap_exceeded") return Alert::cap;
  const bool waits =
      metadata.contains("proposal") || metadata.contains("asked_by_agent") ||
      is_one_of(text_at(metadata, "rule"), {"egress.host", "exfil.host", "mcp.added", "mcp.changed"});
  return waits ? std::optional{Alert::waiting} : std::nullopt;
}

}  // namespace

void notify(const Policy& policy, Alert alert, const std::string& message) {
  // A grant may have brought its files within the run's reach.
  if (policy.notify.empty() || !check_notify_command(policy)) return;
  const std::string_view event = kAlertNames.at(static_cast<std::size_t>(alert));
  const std::string line = printable(concat("blastwall: ", shorten(message, kLongestAlert)));
  if (may_alert(policy, event, line).value_or(false)) static_cast<void>(start_notifier(policy, event, line));
}

void notify_of_row(const std::string& state_dir, const RunRecord& run, const Json& row) {
  const std::optional<Alert> alert = run.policy.contains("notify") ? alert_of_row(row) : std::nullopt;
  if (!alert) return;
  Result<Policy> policy = policy_from_json(run.policy);
  if (!policy) return;
  policy->state_dir = state_dir;
  const std::string proposal = text_at(row, "metadata_json", "proposal");
  notify(
      *policy, *alert,
      concat(text_at(row, "violation_detail"), proposal.empty() ? "" : concat(" (proposal ", proposal, ")")));
}

}  // namespace blastwall
