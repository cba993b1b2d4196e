#include "runtime/docker/whereabouts.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/settings.hpp"
#include "runtime/docker/api.hpp"

namespace blastwall::docker {
namespace {

Result<Json> read_settings(const std::string& path) {
  BW_TRY(const std::string text, read_file(path, std::size_t{4} << 20U));
  if (trim(without_bom(text)).empty()) return Json{};
  return parse_json(without_bom(text)).map_error([&](const Failure& failure) {
    return Failure{concat("can't read ", path, ": ", failure.message, "; mend it, or set DOCKER_HOST")};
  });
}

/// The address isn't repeated, since it may hold a password.
Result<std::string> socket_in(std::string_view address, std::string_view origin) {
  constexpr std::string_view kScheme = "unix://";
  address = trim(address);
  if (lowercase(address).starts_with(concat(kScheme, "/")))
    return std::string{address.substr(kScheme.size())};
  return fail(concat(origin,
                     " doesn't name a local socket, and an engine behind tcp or ssh can't mount this host's "
                     "files; set DOCKER_HOST=unix:///PATH, or run blastwall on the engine's host"));
}

Result<std::string> current_context(const Clues& clues) {
  const std::string path = join_path(clues.client_folder, "config.json");
  if (!clues.context.empty() || !exists(path)) return clues.context;
  BW_TRY(const Json settings, read_settings(path));
  return text_at(settings, "currentContext");
}

}  // namespace

Clues Clues::from_environment(const std::string& home) {
  const std::string folder = variable("DOCKER_CONFIG");
  std::string own = variable("XDG_RUNTIME_DIR");
  if (own.empty()) own = concat("/run/user/", std::to_string(geteuid()));
  return {
      variable("DOCKER_HOST"),
      variable("DOCKER_CONTEXT"),
      folder.empty() ? join_path(home, ".docker") : folder,
      variable("CONTAINER_HOST"),
      {"/var/run/docker.sock", own + "/docker.sock", own + "/podman/podman.sock", "/run/podman/podman.sock"}};
}

Result<std::string> find_socket(const Clues& clues) {
  if (!clues.host.empty()) return socket_in(clues.host, "DOCKER_HOST");
  BW_TRY(const std::string context, current_context(clues));
  if (!context.empty() && context != "default") {
    const std::string name = concat("the docker context ", shown(context));
    const std::string path =
        concat(clues.client_folder, "/contexts/meta/", sha256_hex(context), "/meta.json");
    if (!exists(path))
      return fail(concat(name, " doesn't exist; see `docker context ls`, or set DOCKER_HOST"));
    BW_TRY(const Json settings, read_settings(path));
    return socket_in(text_at(settings, "Endpoints", "docker", "Host"), name);
  }
  if (!clues.podman_host.empty()) return socket_in(clues.podman_host, "CONTAINER_HOST");
  // One that is closed to the user comes last, and then gives the right error.
  for (const int rights : {W_OK, F_OK}) {
    for (const std::string& path : clues.usual_sockets) {
      if (access(path.c_str(), rights) == 0) return path;
    }
  }
  return fail(concat("there is no engine at ", join(clues.usual_sockets, ", "),
                     "; start Docker or `podman system service`, or set DOCKER_HOST"));
}

}  // namespace blastwall::docker
