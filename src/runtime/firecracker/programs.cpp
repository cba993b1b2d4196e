#include "runtime/firecracker/programs.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "policy/settings.hpp"

namespace blastwall::firecracker {
namespace {

constexpr std::string_view kWhereToGet =
    "; get Firecracker from https://github.com/firecracker-microvm/firecracker/releases, and put it on PATH "
    "or "
    "name it in BLASTWALL_FIRECRACKER";

/// It runs outside the wall, so it must not be a file that a sandbox can change.
Result<std::string> usable(const std::string& path, const Strings& distrusted) {
  std::string real = resolve_path(path);
  if (access(real.c_str(), X_OK) != 0) return fail(errno, "run", path);
  if (is_folder(real)) return fail(EISDIR, "run", path);
  if (is_within_any(real, distrusted) || is_within_any(normalize_path(path), distrusted))
    return fail(concat(path, " is where the sandbox can write; move it elsewhere"));
  return real;
}

Result<std::string> named_program(const std::string& name, const Policy& policy) {
  if (name.find('/') != std::string::npos)
    return usable(join_path(policy.workspace, name), policy.write_roots);
  if (auto found = find_program(name, policy.write_roots)) return std::move(*found);
  return fail(concat("there is no program \"", name, "\" on PATH"));
}

std::string why_no_jail(const Policy& policy) {
  if (geteuid() != 0) return "the jailer needs root";
  struct statvfs status{};
  if (statvfs(policy.state_dir.c_str(), &status) == 0 && (status.f_flag & (ST_NODEV | ST_NOEXEC)) != 0)
    return concat("a jail can't work in ", policy.state_dir, ", which is mounted nodev or noexec");
  return {};
}

}  // namespace

std::optional<std::string> find_program(std::string_view name, const Strings& distrusted) {
  const std::string folders = variable("PATH") + ":/usr/local/sbin:/usr/sbin:/sbin";
  for (const std::string_view folder : split(folders, ':')) {
    // Not resolved: some programs go by the name that they are called by.
    std::string path = join_path(folder, name);
    if (folder.starts_with('/') && usable(path, distrusted)) return path;
  }
  return std::nullopt;
}

Result<> run_program(const Strings& argv, bool is_quiet) {
  BW_TRY(const Fd null, open_file("/dev/null", O_RDWR));
  const int output = is_quiet ? null.get() : STDERR_FILENO;
  BW_TRY(const int status, spawn({argv[0], argv, {null.get(), output, output}}).and_then(wait_for_exit));
  return status == 0 ? Result<>{} : fail(concat("`", join(argv, " "), "` failed, as it says above"));
}

Result<std::string> find_firecracker(const Policy& policy) {
  const std::string named = variable("BLASTWALL_FIRECRACKER");
  const Result<std::string> found = named_program(named.empty() ? "firecracker" : named, policy);
  if (!found) return fail(concat(found.error().message, kWhereToGet));
  return resolve_path(*found);  // The jailer names the jail after the real file.
}

Result<Jailer> find_jailer(const Policy& policy, const std::string& firecracker) {
  const std::string named = variable("BLASTWALL_JAILER");
  if (lowercase(named) == "none") return Jailer{.why_not = "BLASTWALL_JAILER is none"};
  const std::string obstacle = why_no_jail(policy);
  if (!named.empty()) {
    const Result<std::string> found = obstacle.empty() ? named_program(named, policy) : fail(obstacle);
    if (!found) return fail(concat(found.error().message, "; mend or unset BLASTWALL_JAILER"));
    return Jailer{*found};
  }
  if (!obstacle.empty()) return Jailer{.why_not = obstacle};
  // A release has firecracker-v1.13.1-x86_64 beside jailer-v1.13.1-x86_64.
  constexpr std::string_view kUsualName = "firecracker";
  const std::string_view name = file_name(firecracker);
  const std::string_view suffix = name.starts_with(kUsualName) ? name.substr(kUsualName.size()) : "";
  if (auto beside = usable(join_path(parent_path(firecracker), concat("jailer", suffix)), policy.write_roots))
    return Jailer{*beside};
  if (auto found = find_program("jailer", policy.write_roots)) return Jailer{*found};
  return Jailer{.why_not = "there is no jailer beside Firecracker or on PATH"};
}

}  // namespace blastwall::firecracker
