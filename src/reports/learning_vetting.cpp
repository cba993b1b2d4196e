// An agent chose these names, so each must prove that it grants one harmless thing.

#include "base/files.hpp"
#include "base/path.hpp"
#include "gate/hosts.hpp"
#include "gate/location.hpp"
#include "policy/egress_rules.hpp"
#include "reports/learning_lessons.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kRedacted = "[redacted]";
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";
constexpr std::size_t kMostWatched = 4096;
constexpr auto kLocalNames = std::to_array<std::string_view>({"*.internal", "*.local", "*.home.arpa"});
constexpr std::string_view kIsWatched = "granting it could silence another objection in this run";

/// The folder before the first part of a path that is a pattern, unknown or redacted. Else the whole path.
std::string_view certain_part(std::string_view path) {
  const std::size_t vague = std::min({path.find_first_of("*?"), path.find(kEllipsis), path.find(kRedacted)});
  return vague == kNowhere ? path : path.substr(0, std::max<std::size_t>(path.rfind('/', vague), 1));
}

}  // namespace

void Vetting::watch(const Need& watched) {
  Need kept = watched;
  if (const std::size_t hidden = kept.name.find(kRedacted); hidden != kNowhere)
    kept.name = kept.kind == Need::Kind::host ? "*" : kept.name.substr(0, hidden) + "*";
  if (contains(watched_, kept)) return;
  if (watched_.size() == kMostWatched) return watch_everything();
  watched_.push_back(std::move(kept));
}

std::string_view Vetting::objection_to(const Need& need, const std::vector<Need>& others) const {
  const std::string& name = need.name;
  if (name.find(kRedacted) != kNowhere) return "a part of it was redacted";
  if (need.kind == Need::Kind::none || name.empty() || printable(name) != name ||
      name.find(kReplacementCharacter) != kNowhere)
    return "it is not plain text";
  if (need.kind == Need::Kind::tool) {
    if (contains(watched_, need)) return kIsWatched;
    const bool is_pattern = name.find('*') != kNowhere || lowercase(name).starts_with("kind:");
    return is_pattern ? "a policy would take the name for a pattern" : "";
  }
  if (watches_everything_) return "it may be what a tripwire objected to in this run";
  if (need.kind == Need::Kind::host) return objection_to_host(name);
  const std::string_view objection = objection_to_path(name, need.kind == Need::Kind::write);
  return objection.empty() ? objection_to_link(need, others) : objection;
}

std::string_view Vetting::objection_to_host(const std::string& name) const {
  const Result<Endpoint> endpoint = parse_authority(name);
  if (!endpoint || endpoint->port == 0 || endpoint->text() != name || name.find('*') != kNowhere)
    return "it is not one host and port";
  const Host& host = endpoint->host;
  if (is_model_host(host)) return "it is a model's API";
  const bool is_local_name = (host.name.find('.') == kNowhere || matches_any(kLocalNames, host.name)) &&
                             !pinned_address(policy_, host);
  if (host.is_loopback() || is_metadata_service(host.name) ||
      (host.address ? !host.address->is_public() : is_local_name))
    return "it is a private address";
  const auto names_it = [&](const Need& watched) {
    return watched.kind == Need::Kind::host &&
           (matches_wildcard(watched.name, host.name) || parse_host(watched.name) == host);
  };
  return std::ranges::any_of(watched_, names_it) ? kIsWatched : "";
}

std::string_view Vetting::objection_to_path(const std::string& path, bool writes) const {
  if (!path.starts_with('/') || normalize_path(path) != path || path.find(kEllipsis) != kNowhere)
    return "a part of it is known only when the call runs";
  if (is_within(path, parent_path(policy_.scratch))) return "a scratch folder belongs to one run";
  if (is_too_wide(certain_part(path))) return "it would open too much";
  if (is_protected(path)) return "it is protected";
  if (path.ends_with(".sock") || is_within(path, "/run")) return "it may lead to a service of the host";
  const auto overlaps = [&](const std::string& root) {
    return is_within(root, path) || (is_within(path, root) && !is_within(path, policy_.workspace));
  };
  if (writes &&
      (concat(path, "/").find("/.git/") != kNowhere || std::ranges::any_of(policy_.git_dirs, overlaps) ||
       std::ranges::any_of(policy_.system_roots, overlaps)))
    return "the host runs what is there";
  const auto would_cover = [&](const Need& watched) {
    return (watched.kind == Need::Kind::read || watched.kind == Need::Kind::write) &&
           (is_within(watched.name, path) || matches_wildcard(watched.name, path));
  };
  return std::ranges::any_of(watched_, would_cover) ? kIsWatched : "";
}

/// A policy grants where a link leads when it is read, and the agent may have made the link after its call.
std::string_view Vetting::objection_to_link(const Need& need, const std::vector<Need>& others) const {
  const std::string target = resolve_path(need.name);
  if (target == need.name) return "";
  if (is_within(need.name, policy_.workspace) && !is_within(target, policy_.workspace))
    return "it is a link out of the workspace";
  const bool writes = need.kind == Need::Kind::write;
  const bool is_known = contains(others, Need{need.kind, target}) ||
                        is_within_any(target, policy_.write_roots) ||
                        (!writes && is_within_any(target, policy_.read_roots));
  return is_known ? objection_to_path(target, writes) : "it is a link to a place that the call didn't use";
}

bool Vetting::is_too_wide(std::string_view path) const {
  const std::string_view parent = parent_path(path);
  if (is_within(policy_.home, path) || parent == "/home") return true;
  if (!is_within(path, policy_.workspace) &&
      (is_within(policy_.workspace, path) || is_within(policy_.scratch, path) ||
       (parent == "/" && is_folder(std::string{path}))))
    return true;
  return std::ranges::any_of(protected_, [&](const ProtectedPath& entry) {
    // In the workspace these stay closed, whatever is granted above them.
    const bool stays_closed =
        entry.protection == Protection::runs_later && is_within(path, policy_.workspace);
    return !stays_closed && entry.pattern != path && is_within(entry.pattern, path);
  });
}

bool Vetting::is_protected(const std::string& path) const {
  // What is protected in one home is in another too.
  const std::string_view home = listed_part(path, "/home/* /Users/*", {});
  const bool in_workspace = is_within(path, policy_.workspace);
  const std::string twin = home.empty() || in_workspace ? path : policy_.home + path.substr(home.size());
  return std::ranges::any_of(protected_, [&](const ProtectedPath& entry) {
    if (in_workspace && !protected_part(entry, policy_.workspace).empty()) return false;
    return !protected_part(entry, path).empty() ||
           (entry.protection != Protection::system && !protected_part(entry, twin).empty());
  });
}

}  // namespace blastwall
