#include "policy/tiers.hpp"

#include <unistd.h>

#include "base/path.hpp"
#include "policy/repository.hpp"

namespace blastwall {
namespace {

/// What each tier adds to the one before it.
constexpr std::array<std::string_view, 3> kToolsAdded{
    "canvas_render canvas_get_state memory_search memory_recall search_reasoning_steps_lexical "
    "kind:file_read",
    "memory_remember productivity_read browser_screenshot extract_text",
    "memory_forget productivity_write browser_navigate browser_click browser_fill_form browser_download",
};

constexpr Caps kStrictCaps{.tool_calls = 200,
                           .exec_micros = 600 * kMillion,
                           .bytes_written = std::uint64_t{100} << 20,
                           .cost_micros = 5 * kMillion,
                           .processes = 512};
constexpr Caps kCodingCaps{.tool_calls = 10'000,
                           .exec_micros = kMillion * 8 * 3600,
                           .bytes_written = std::uint64_t{10} << 30,
                           .cost_micros = 100 * kMillion,
                           .processes = 4096};

Strings tools_of(Tier tier) {
  if (tier >= Tier::autonomous) return {"*"};
  Strings tools;
  for (std::size_t level = 0; level <= static_cast<std::size_t>(tier); ++level) {
    for (const std::string_view tool : split(kToolsAdded[level], ' ')) tools.emplace_back(tool);
  }
  return tools;
}

void add_strict_roots(Policy& policy) {
  const auto add = [&](Strings& roots, std::string_view relative) {
    const std::string requested = join_path(policy.workspace, relative);
    const std::string root = resolve_path(requested);
    if (is_within(root, policy.workspace) && root != policy.workspace) {
      roots.push_back(root);
    } else {
      policy.notices.push_back(concat(
          requested, " is a link that leads out of its place, so it is closed; grant its target instead"));
    }
  };
  add(policy.read_roots, "data");
  if (policy.tier >= Tier::intern) policy.write_roots.push_back(policy.scratch);
  if (policy.tier >= Tier::supervised) add(policy.write_roots, "data/uploads");
}

void add_coding_roots(Policy& policy) {
  policy.write_roots = {policy.workspace, policy.scratch};
  const auto repository = find_repository(policy.workspace, policy.home);
  if (!repository) return;
  policy.git_dirs = {repository->git_dir};
  if (repository->common_dir != repository->git_dir) policy.git_dirs.push_back(repository->common_dir);
  if (!is_within(repository->common_dir, policy.workspace))
    policy.write_roots.push_back(repository->common_dir);
  // Git would take files that it can't see for deleted ones, and `commit -a` would record that.
  if (repository->top != policy.workspace) policy.read_roots.push_back(repository->top);
}

}  // namespace

void apply_tier(Policy& policy) {
  policy.tools = tools_of(policy.tier);
  policy.caps = policy.is_strict() ? kStrictCaps : kCodingCaps;
  policy.caps.memory_bytes =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE));
  for (const std::string_view category : kCategories) {
    const bool kills = policy.is_strict() || is_one_of(category, {"CREDENTIAL", "REVERSE_SHELL"});
    policy.actions.emplace(category, kills ? Action::kill : Action::block);
  }
  if (policy.is_strict() && policy.tier >= Tier::supervised)
    policy.allowed_hosts = {"pypi.org", "files.pythonhosted.org"};
  if (policy.is_strict()) {
    add_strict_roots(policy);
  } else {
    add_coding_roots(policy);
  }
}

}  // namespace blastwall
