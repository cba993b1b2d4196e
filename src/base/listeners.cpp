#include "base/listeners.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "base/proc_reading.hpp"

namespace blastwall {
namespace {

std::string_view column_of(std::string_view line, int index) {
  for (int passed = 0;; ++passed) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const std::size_t end = std::min(line.find(' '), line.size());
    if (passed == index) return line.substr(0, end);
    line.remove_prefix(end);
  }
}

}  // namespace

std::span<const std::uint64_t> Listeners::at(std::uint16_t port) noexcept {
  if (!diagnostics_) diagnostics_ = Fd{socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  count_ = 0;
  // A kernel may lack the module that answers. Its tables take a hundred times as long to read.
  if (!ask_kernel(AF_INET, port) || !ask_kernel(AF_INET6, port)) {
    diagnostics_.reset();
    count_ = 0;
    for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) read_table(table, port);
  }
  return std::span{inodes_}.first(count_);
}

void Listeners::add(std::uint64_t inode) noexcept {
  if (count_ == inodes_.size()) {
    inodes_.back() = 0;
  } else {
    inodes_[count_++] = inode;
  }
}

bool Listeners::ask_kernel(std::uint8_t family, std::uint16_t port) noexcept {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
            {.sdiag_family = family,
             .sdiag_protocol = IPPROTO_TCP,
             .idiag_states = 1U << TCP_LISTEN,
             .id = {.idiag_sport = htons(port)}}};
  if (send(diagnostics_.get(), &request, sizeof request, 0) < 0) return false;
  std::array<char, 8192> buffer;
  for (ssize_t size = 0; (size = recv(diagnostics_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;) {
    nlmsghdr header{};
    for (std::size_t at = 0; std::cmp_less_equal(at + sizeof header, size);
         at += NLMSG_ALIGN(header.nlmsg_len)) {
      std::memcpy(&header, &buffer[at], sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) {
        int error = 0;
        std::memcpy(&error, &buffer[at + sizeof header], sizeof error);
        return error == 0;
      }
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return false;
      inet_diag_msg found{};
      std::memcpy(&found, &buffer[at + sizeof header], sizeof found);
      if (found.id.idiag_sport == htons(port)) add(found.idiag_inode);
    }
  }
  return false;
}

/// Those that listen come first in the table.
void Listeners::read_table(const char* table, std::uint16_t port) noexcept {
  const Fd file{open(table, O_RDONLY | O_CLOEXEC)};
  std::array<char, 2048> buffer;
  std::size_t held = 0;
  for (ssize_t size = 0; (size = read(file.get(), buffer.data() + held, buffer.size() - held)) > 0;) {
    std::string_view text{buffer.data(), held + static_cast<std::size_t>(size)};
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
      const std::string_view line = text.substr(0, end);
      if (column_of(line, 0) == "sl") continue;
      if (column_of(line, 3) != "0A") return;
      const std::string_view local = column_of(line, 1);
      unsigned its_port = 0;
      std::from_chars(local.data() + local.find(':') + 1, local.data() + local.size(), its_port, 16);
      if (its_port == port) add(number_after(column_of(line, 9), ""));
    }
    held = text.size();
    std::memmove(buffer.data(), text.data(), held);
  }
}

}  // namespace blastwall
