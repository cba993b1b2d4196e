#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policy/policy.hpp"

// The records in frames. The agent is part of blastwall's binary, but an image holds a copy of it, so each
// side checks the other's version.
namespace blastwall::link {

inline constexpr std::uint32_t kVersion = 1;

/// A path of the host that a guest has at the same place, or must not have. The deepest one decides.
struct Share {
  enum class Access { write, read, none };
  Access access = Access::write;
  std::string path;
  std::string source;  ///< Where its content is on the host. A transaction's copy is elsewhere.
  bool is_folder = true;
  bool is_root = true;  ///< Otherwise it only fixes a part of the share above it in place.

  bool operator==(const Share&) const = default;
};

struct GuestProxyPort {
  std::string address;
  std::uint16_t port = 0;
};

struct Setup {
  std::uint32_t version = kVersion;
  std::uint32_t uid = 0;  ///< An agent that is root runs programs with these.
  std::uint32_t gid = 0;
  Caps caps;
  std::string workspace;
  std::vector<Share> shares;  ///< Parents first.
  bool copies_files = false;  ///< Otherwise the shares are mounted already.
  Strings private_folders;
  std::map<std::string, std::string> files;  ///< Settings to write: path -> content.
  std::vector<GuestProxyPort> proxy_ports;
  std::string filter;  ///< A seccomp program.
};

enum class Service : std::uint8_t { call, files, port, proxy_port };

struct Opening {
  std::uint32_t channel = 0;
  Service service = Service::call;
  std::uint16_t number = 0;  ///< A port on the guest's loopback, or the index of a proxy port.
};

/// Asks for a report.
struct ReportRequest {
  bool ends_processes = false;
};

struct Report {
  std::uint64_t new_bytes = 0;
  bool has_processes = false;
  bool is_answer = false;
  std::uint8_t limit = 0;  ///< 1 more than the Limit that has ended all processes, or 0.
};

struct CallOrder {
  Strings argv;
  Strings environment;  ///< Laid over the image's own.
  std::string cwd;
  std::uint32_t umask = 022;
  std::uint64_t bytes_left = 0;
  bool merges_output = false;
  bool has_script = false;  ///< The program must find `script` at its first argument.
  std::string script;
};

/// How much input may be on its way, so that a signal never waits behind it.
inline constexpr std::size_t kInputWindow = std::size_t{256} << 10;

struct CallExit {
  int status = 0;
  int start_error = 0;
};

/// A changed path. A file's content follows, in frames that add up to `size`.
struct Entry {
  enum class Type : std::uint8_t { removed, folder, file, link };
  Type type = Type::removed;
  std::string path;
  std::uint32_t mode = 0;
  std::int64_t modified_nanos = 0;
  std::uint64_t size = 0;
  std::string target;
};

void fields(auto& codec, Share& share) { codec(share.access, share.path, share.is_folder, share.is_root); }
void fields(auto& codec, GuestProxyPort& proxy_port) { codec(proxy_port.address, proxy_port.port); }
void fields(auto& codec, Setup& setup) {
  codec(setup.version, setup.uid, setup.gid, setup.caps.memory_bytes, setup.caps.processes, setup.workspace,
        setup.shares, setup.copies_files, setup.private_folders, setup.files, setup.proxy_ports,
        setup.filter);
}
void fields(auto& codec, Opening& opening) { codec(opening.channel, opening.service, opening.number); }
void fields(auto& codec, ReportRequest& request) { codec(request.ends_processes); }
void fields(auto& codec, Report& report) {
  codec(report.new_bytes, report.has_processes, report.is_answer, report.limit);
}
void fields(auto& codec, CallOrder& order) {
  codec(order.argv, order.environment, order.cwd, order.umask, order.bytes_left, order.merges_output,
        order.has_script, order.script);
}
void fields(auto& codec, CallExit& exit) { codec(exit.status, exit.start_error); }
void fields(auto& codec, Entry& entry) {
  codec(entry.type, entry.path, entry.mode, entry.modified_nanos, entry.size, entry.target);
}

}  // namespace blastwall::link
