#include "policy/trust.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "policy/inside.hpp"
#include "policy/repository.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

std::string record_path(const std::string& state_dir, const std::string& path) {
  return concat(state_dir, "/trusted/", sha256_hex(path));
}

std::string record_of(std::string_view content) {
  return concat("blastwall-trust 1 ", sha256_hex(content), "\n");
}

}  // namespace

std::string nearest_policy_file(const std::string& folder, const std::string& home,
                                const std::string& state_dir) {
  bool has_left_repository = false;
  for (std::string_view above = folder; above == folder || !is_within(home, above);
       above = parent_path(above)) {
    std::string path = join_path(above, kWorkspacePolicyName);
    const auto is_for_folder = [&] {
      // A sandbox can make a repository within another, and must not be rid of the policy by that.
      if (has_left_repository)
        return was_ever_trusted(state_dir, path) && find_repository(std::string{above}, home);
      return above == folder || was_ever_trusted(state_dir, path) || find_repository(folder, home);
    };
    if (link_status(path) && is_for_folder()) return path;
    if (above == "/") break;
    has_left_repository = has_left_repository || link_status(join_path(above, ".git"));
  }
  return {};
}

bool was_ever_trusted(const std::string& state_dir, const std::string& path) {
  return exists(record_path(state_dir, path));
}

Result<> record_trust(const std::string& state_dir, const std::string& path, std::string_view content) {
  BW_CHECK(make_folders(state_dir + "/trusted"));
  return replace_file(record_path(state_dir, path), record_of(content));
}

Result<> require_trust(const std::string& state_dir, const std::string& path, std::string_view content) {
  const auto record = read_file(record_path(state_dir, path), 4096);
  if (record && *record == record_of(content)) return {};
  if (is_inside_sandbox())
    return fail(concat("this is already a sandbox, which can't see whether ", path,
                       " is trusted; run the command without blastwall"));
  return fail(
      concat(path, record ? " has changed since it was trusted" : " is not trusted yet",
             ", and an agent could have written it. Read it, then run `blastwall trust` in that folder"));
}

}  // namespace blastwall
