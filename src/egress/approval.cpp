#include "egress/approval.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "egress/call_processes.hpp"

namespace blastwall::egress {
namespace {

/// Stands for the token where it is enough to know that there is one.
constexpr std::string_view kSomeToken = "?";

std::string approvals_path(const Policy& policy) { return policy.state_dir + "/approved-calls.lock"; }

/// The file stays empty. Each permit locks a byte of its own.
struct flock byte_of(const Policy& policy, const Permit& permit, std::string_view token, short type) {
  constexpr std::size_t kDigits = 15;
  std::string host;
  if (permit.host) host = permit.host->is_loopback() ? "localhost" : permit.host->text();
  const std::string name = concat(policy.run_id, " ", permit.kind, " ", host, " ", token);
  const off_t place = std::stoll(sha256_hex(name).substr(0, kDigits), nullptr, 16);
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
}

}  // namespace

Result<Fd> mark_approved_call(const Policy& policy, std::span<const Permit> permits, std::string_view token) {
  BW_TRY(Fd mark, open_file(approvals_path(policy), O_RDONLY | O_CREAT));
  for (const Permit& permit : permits) {
    for (const std::string_view name : {token, token.empty() ? token : kSomeToken}) {
      struct flock range = byte_of(policy, permit, name, F_RDLCK);
      if (fcntl(mark.get(), F_OFD_SETLK, &range) != 0) return fail(errno, "lock", approvals_path(policy));
    }
  }
  return mark;
}

bool is_approved(const Policy& policy, std::string_view kind, const Host& host, int client) {
  const Result<Fd> file = open_file(approvals_path(policy), O_RDONLY);
  const auto is_marked = [&](std::string_view token) {
    return std::ranges::any_of(std::array{Permit{kind, host}, Permit{kind}}, [&](const Permit& permit) {
      struct flock range = byte_of(policy, permit, token, F_WRLCK);
      return fcntl(file->get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    });
  };
  if (!file) return false;
  if (is_marked("")) return true;
  return is_marked(kSomeToken) && comes_from_call(client, kApprovalVariable, [&](std::string_view token) {
           return token != kSomeToken && is_marked(token);
         });
}

}  // namespace blastwall::egress
