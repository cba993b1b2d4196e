#include "egress/call_processes.hpp"

#include <sys/socket.h>

#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "base/files.hpp"
#include "base/proc_reading.hpp"
#include "base/socket_address.hpp"
#include "base/text.hpp"

namespace blastwall::egress {
namespace {

constexpr std::size_t kLongestProcessFile = std::size_t{16} << 20;

struct ProcessFacts {
  std::uint64_t parent = 0;
  std::uint64_t session = 0;
  std::uint64_t started = 0;
};

std::uint64_t number_in(std::string_view text, int base = 10) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string process_path(std::uint64_t id, std::string_view name) {
  return concat("/proc/", std::to_string(id), "/", name);
}

std::string process_file(std::uint64_t id, std::string_view name) {
  return read_file(process_path(id, name), kLongestProcessFile).value_or("");
}

std::map<std::uint64_t, ProcessFacts> all_processes() {
  constexpr int kSessionField = 6;
  constexpr int kStartField = 22;
  std::map<std::uint64_t, ProcessFacts> all;
  for (const FolderEntry& entry : list_folder("/proc")) {
    const std::uint64_t id = number_in(entry.name);
    const std::string stat = id == 0 ? "" : process_file(id, "stat");
    if (stat.empty()) continue;
    all[id] = {stat_field(stat, kParentField), stat_field(stat, kSessionField),
               stat_field(stat, kStartField)};
  }
  return all;
}

bool holds_other_end(std::uint64_t id, std::uint16_t its_port, std::uint16_t our_port) {
  const auto port_in = [](std::string_view address) {
    return number_in(address.substr(address.find(':') + 1), 16);
  };
  std::set<std::string> sockets;
  const std::string tables = process_file(id, "net/tcp") + process_file(id, "net/tcp6");
  for (const std::string_view line : split(tables, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 9 && port_in(fields[1]) == its_port && port_in(fields[2]) == our_port)
      sockets.insert(concat("socket:[", fields[9], "]"));
  }
  return std::ranges::any_of(list_folder(process_path(id, "fd")), [&](const FolderEntry& entry) {
    std::error_code ignored;
    return sockets.contains(std::filesystem::read_symlink(process_path(id, "fd/" + entry.name), ignored));
  });
}

}  // namespace

bool comes_from_call(int client, std::string_view variable,
                     const std::function<bool(std::string_view)>& accepts) {
  SocketAddress ours;
  SocketAddress theirs;
  socklen_t our_size = sizeof ours;
  socklen_t their_size = sizeof theirs;
  if (getsockname(client, &ours.any, &our_size) != 0 || getpeername(client, &theirs.any, &their_size) != 0)
    return false;
  const auto processes = all_processes();
  // Another call can copy the value, but only into a process that starts later.
  std::map<std::string, ProcessFacts, std::less<>> firsts;
  const std::string start = concat(variable, "=");
  for (const auto& [id, facts] : processes) {
    const std::string environment = process_file(id, "environ");
    for (const std::string_view entry : split(environment, '\0')) {
      if (!entry.starts_with(start) || !accepts(entry.substr(start.size()))) continue;
      ProcessFacts& first = firsts.emplace(entry, facts).first->second;
      if (facts.started < first.started) first = facts;
    }
  }
  const auto is_of_call = [&](std::uint64_t id) {
    for (std::size_t steps = 0; processes.contains(id) && steps < processes.size(); ++steps) {
      const ProcessFacts& facts = processes.at(id);
      if (std::ranges::any_of(firsts,
                              [&](const auto& first) { return first.second.session == facts.session; }))
        return true;
      id = facts.parent;
    }
    return false;
  };
  return std::ranges::any_of(processes, [&](const auto& process) {
    return is_of_call(process.first) && holds_other_end(process.first, theirs.port(), ours.port());
  });
}

}  // namespace blastwall::egress
