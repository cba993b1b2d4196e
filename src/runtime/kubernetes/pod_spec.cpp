#include "runtime/kubernetes/pod_spec.hpp"

#include <climits>
#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "runtime/kubernetes/agent_maps.hpp"

namespace blastwall::kubernetes {
namespace {

#ifdef __x86_64__
constexpr const char* kNodeArchitecture = "amd64";
#else
constexpr const char* kNodeArchitecture = "arm64";
#endif

constexpr const char* kPartsFolder = "/.blastwall/parts";
constexpr const char* kAgentFolder = "/.blastwall/agent";
constexpr int kPodUser = 1000;
constexpr std::uint64_t kMebibyte = std::uint64_t{1} << 20U;
/// The agent keeps the caps, and can say which was passed. The kubelet's limits lie above them.
constexpr std::uint64_t kLeastSpareMemory = 32 * kMebibyte;
constexpr std::uint64_t kRoomForWorkspace = std::uint64_t{10} << 30U;
/// How long a running pod waits for its link.
constexpr const char* kSecondsForOwnRun = "60";
constexpr const char* kSecondsWhileWarm = "3600";

std::string in_mebibytes(std::uint64_t bytes) {
  return std::to_string((bytes + kMebibyte - 1) / kMebibyte) + "Mi";
}

/// The agent is not root, so it can make a path only in a volume. One that lies high up serves many
/// workspaces, which lets them share warm pods. Among an image's programs it must cover no more than the path
/// itself.
Result<std::string> volume_for(const std::string& path) {
  const std::vector<std::string_view> names = split(path, '/');
  if (names.empty() || is_one_of(names[0], {"proc", "sys", "dev", ".blastwall"}))
    return fail(concat(printable(path), " can't be copied into a pod, which has its own; don't grant it"));
  if (is_within(path, "/var/tmp")) return "/var/tmp";
  const bool is_among_programs =
      is_one_of(names[0], {"usr", "opt", "etc", "var", "run", "bin", "sbin", "lib", "lib64", "nix"});
  const std::size_t depth = names[0] == "home" ? 2 : 1;
  if ((is_among_programs || names.size() <= depth) && !is_folder(path))
    return fail(concat("a pod can't get the single file ", printable(path),
                       " there; grant a folder, or a copy elsewhere"));
  if (is_among_programs || names.size() <= depth) return path;
  return concat("/", names[0], depth == 2 ? concat("/", names[1]) : "");
}

Result<Strings> writable_folders(const Policy& policy) {
  Strings paths = policy.write_roots;
  paths.insert(paths.end(), policy.read_roots.begin(), policy.read_roots.end());
  paths.push_back(policy.workspace);
  std::ranges::sort(paths);
  std::set<std::string> wanted{"/tmp", "/var/tmp"};
  for (const std::string& path : paths) {
    if (!exists(path) || is_within_any(path, {wanted.begin(), wanted.end()})) continue;
    BW_TRY(std::string folder, volume_for(path));
    wanted.insert(std::move(folder));
  }
  return Strings{wanted.begin(), wanted.end()};
}

Json container(const char* name, const Policy& policy, Json resources) {
  return {{"name", name},
          {"image", image_of(policy)},
          {"imagePullPolicy", "IfNotPresent"},
          {"workingDir", "/"},
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"terminationMessagePath", "/.blastwall/last-words"},
          {"resources", std::move(resources)},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", Strings{"ALL"}}}}}},
          {"volumeMounts", Json::array({{{"name", "parts"}, {"mountPath", kPartsFolder}, {"readOnly", true}},
                                        {{"name", name}, {"mountPath", kAgentFolder}}})}};
}

Json sandbox_resources(const Policy& policy) {
  Json resources{{"requests", {{"cpu", "20m"}, {"memory", "32Mi"}, {"ephemeral-storage", "64Mi"}}},
                 {"limits", {{"cpu", "2"}}}};
  if (!policy.switches.caps) return resources;
  const Caps& caps = policy.caps;
  resources["limits"]["memory"] =
      in_mebibytes(caps.memory_bytes + std::max(caps.memory_bytes / 8, kLeastSpareMemory));
  resources["limits"]["ephemeral-storage"] = in_mebibytes(caps.bytes_written + kRoomForWorkspace);
  return resources;
}

Result<Json> plain_pod(const Cluster& cluster, const Policy& policy) {
  Json sandbox = container(kSandboxContainer, policy, sandbox_resources(policy));
  Json relay = container(kLinkContainer, policy,
                         {{"requests", {{"cpu", "5m"}, {"memory", "16Mi"}, {"ephemeral-storage", "8Mi"}}},
                          {"limits", {{"cpu", "1"}, {"memory", "64Mi"}, {"ephemeral-storage", "64Mi"}}}});
  relay["command"] = agent_command({"--hold"});
  Json volumes = Json::array({{{"name", "parts"}, {"projected", agent_volume()}}});
  const auto add_volume = [&](const std::string& name) {
    volumes.push_back({{"name", name}, {"emptyDir", Json::object()}});
    return name;
  };
  add_volume(kSandboxContainer);
  add_volume(kLinkContainer);
  BW_TRY(const Strings folders, writable_folders(policy));
  for (const std::string& folder : folders)
    sandbox["volumeMounts"].push_back(
        {{"name", add_volume("files-" + std::to_string(volumes.size()))}, {"mountPath", folder}});
  Json spec{{"containers", Json::array({sandbox, relay})},
            {"volumes", volumes},
            {"restartPolicy", "Never"},
            {"terminationGracePeriodSeconds", 1},
            {"automountServiceAccountToken", false},
            {"enableServiceLinks", false},
            {"hostname", "blastwall"},
            {"dnsPolicy", "None"},
            {"dnsConfig", {{"nameservers", Strings{"127.0.0.1"}}}},
            {"nodeSelector", {{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", kNodeArchitecture}}},
            {"securityContext",
             {{"runAsNonRoot", true},
              {"runAsUser", kPodUser},
              {"runAsGroup", kPodUser},
              {"seccompProfile", {{"type", "RuntimeDefault"}}}}}};
  if (!cluster.runtime_class.empty()) spec["runtimeClassName"] = cluster.runtime_class;
  return Json{{"metadata",
               {{"labels", {{"sidecar.istio.io/inject", "false"}}},
                {"annotations", {{"linkerd.io/inject", "disabled"}}}}},
              {"spec", spec}};
}

/// A JSON merge patch, except that lists grow, and their items with the same name are merged.
void merge(Json& target, const Json& patch) {
  if (target.is_object() && patch.is_object()) {
    for (const auto& member : patch.items()) {
      merge(target[member.key()], member.value());
      if (member.value().is_null()) target.erase(member.key());
    }
  } else if (target.is_array() && patch.is_array()) {
    for (const Json& item : patch) {
      const auto same = std::ranges::find_if(target, [&](const Json& own) {
        return !text_at(item, "name").empty() && text_at(own, "name") == text_at(item, "name");
      });
      merge(same == target.end() ? target.emplace_back() : *same, item);
    }
  } else {
    target = patch;
  }
}

std::string_view way_around_agent(const Json& spec) {
  for (const char* sharing : {"hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace"}) {
    if (member_at(spec, sharing) == true) return sharing;
  }
  const Json& containers = member_at(spec, "containers");
  if (containers.size() != 2) return "another container";
  for (const Json& early : member_at(spec, "initContainers")) {
    if (member_at(early, "restartPolicy") == "Always") return "a sidecar";
  }
  for (const Json& one : containers) {
    const Json& security = member_at(one, "securityContext");
    if (member_at(security, "privileged") == true || !member_at(security, "capabilities", "add").empty())
      return "privileges";
    if (one.contains("lifecycle") || one.contains("livenessProbe") || one.contains("readinessProbe") ||
        one.contains("startupProbe"))
      return "a hook or a probe";
  }
  for (const Json& volume : member_at(spec, "volumes")) {
    for (const Json& source : member_at(volume, "projected", "sources")) {
      if (source.contains("serviceAccountToken")) return "a service account token";
    }
  }
  return member_at(spec, "restartPolicy") == "Never" ? "" : "a restart policy";
}

/// A cluster may add members to an object, as OpenShift does.
bool still_holds(const Json& found, const Json& sent) {
  if (!sent.is_object()) return found == sent || (found.is_null() && sent.empty());
  return std::ranges::all_of(sent.items(), [&](const auto& member) {
    return still_holds(member_at(found, member.key()), member.value());
  });
}

Json item_named(const Json& list, const std::string& name) {
  const auto found =
      std::ranges::find_if(list, [&](const Json& one) { return text_at(one, "name") == name; });
  return found == list.end() ? Json{} : *found;
}

/// A volume may hold a credential, or a socket that leads out.
std::string change_by_cluster(const Json& spec, const Json& sent) {
  constexpr const char* kOtherSecurity = "another securityContext";
  if (!still_holds(member_at(spec, "securityContext"), member_at(sent, "securityContext")))
    return kOtherSecurity;
  if (sent.contains("runtimeClassName") && member_at(spec, "runtimeClassName") != sent["runtimeClassName"])
    return "another RuntimeClass";
  for (const Json& one : member_at(spec, "containers")) {
    const Json own = item_named(member_at(sent, "containers"), text_at(one, "name"));
    if (member_at(one, "command") != member_at(own, "command")) return "another command";
    const Json& security = member_at(one, "securityContext");
    const auto is_loosened = [&](const Json& loose, const auto&... keys) {
      return member_at(security, keys...) == loose && member_at(own, "securityContext", keys...) != loose;
    };
    if (!still_holds(security, member_at(own, "securityContext")) || is_loosened(false, "runAsNonRoot") ||
        is_loosened("Unconfined", "seccompProfile", "type") || is_loosened("Unmasked", "procMount"))
      return kOtherSecurity;
    for (const Json& mount : member_at(one, "volumeMounts")) {
      const std::string& name = text_at(mount, "name");
      const Json volume = item_named(member_at(spec, "volumes"), name);
      const Json own_volume = item_named(member_at(sent, "volumes"), name);
      const bool is_same_kind = std::ranges::all_of(
          own_volume.items(), [&](const auto& member) { return volume.contains(member.key()); });
      if (item_named(member_at(own, "volumeMounts"), name).is_null() || !is_same_kind ||
          member_at(volume, "projected", "sources").size() !=
              member_at(own_volume, "projected", "sources").size())
        return "the volume " + quote(name);
    }
  }
  return "";
}

}  // namespace

std::string image_of(const Policy& policy) {
  return policy.image.empty() ? "python:3.11-slim" : policy.image;
}

Strings agent_command(const Strings& arguments) {
  Strings command{join_path(kPartsFolder, kJoinerFile), kPartsFolder,
                  join_path(kAgentFolder, "blastwall-guest")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::string own_host() {
  constexpr const char* kPlain = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 2);  // A label is shorter.
  std::string name = lowercase(host.data());
  std::erase_if(name, [&](char c) { return c != '-' && c != '.' && !contains(std::string_view{kPlain}, c); });
  name.erase(name.find_last_of(kPlain) + 1);
  return name.erase(0, name.find_first_of(kPlain));
}

Json marks_of_run(const std::string& run_id) {
  return {
      {"metadata", {{"labels", {{kRunLabel, run_id}, {kKeeperLabel, own_host()}, {kWarmLabel, nullptr}}}}}};
}

Result<PodSpec> PodSpec::make(const Cluster& cluster, const Policy& policy) {
  PodSpec made;
  BW_TRY(made.pod_, plain_pod(cluster, policy));
  if (!cluster.pod_patch.is_null()) merge(made.pod_, cluster.pod_patch);
  const Json& containers = member_at(made.pod_, "spec", "containers");
  if (!containers.is_array() || !member_at(made.pod_, "metadata", "labels").is_object())
    return fail("the file of BLASTWALL_KUBERNETES_POD takes the pod's containers or labels away; mend it");
  made.pod_["metadata"]["labels"][kManagerLabel] = kManager;
  made.kind_ = sha256_hex(to_line(made.pod_)).substr(0, 32);
  return made;
}

Json PodSpec::pod_for(const std::string& run_id) const {
  Json pod = pod_;
  pod["metadata"]["name"] = "blastwall-" + new_uuid().substr(24);
  pod["metadata"]["labels"][kWarmLabel] = kind_;
  pod["spec"]["containers"][0]["command"] =
      agent_command({"--pod", run_id.empty() ? kSecondsWhileWarm : kSecondsForOwnRun});
  if (!run_id.empty()) pod.merge_patch(marks_of_run(run_id));
  return pod;
}

Result<> verify(const Json& pod, const Json& sent) {
  const Json& spec = member_at(pod, "spec");
  std::string way{way_around_agent(spec)};
  if (way.empty()) way = change_by_cluster(spec, member_at(sent, "spec"));
  if (way.empty()) return {};
  return fail(concat(
      "the pod was given ", way, ", which could lead around its wall",
      "; take that out of BLASTWALL_KUBERNETES_POD, or exempt the namespace from the webhook that adds it"));
}

}  // namespace blastwall::kubernetes
