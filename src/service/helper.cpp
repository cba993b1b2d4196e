#include "service/helper.hpp"

#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/packet.hpp"
#include "base/process.hpp"
#include "service/helper_codec.hpp"

namespace blastwall::service {
namespace {

Strings environment_without_token() {
  Strings variables;
  const std::string token = concat(kOperatorTokenVariable, "=");
  for (const OwnVariable& own : own_variables()) {
    if (!own.entry.starts_with(token)) variables.emplace_back(own.entry);
  }
  return variables;
}

}  // namespace

Result<Helper> Helper::start(const HelperTask& task, Streams streams) {
  Encoder encode;
  encode(getpid(), task);
  BW_TRY(const Fd orders, memory_file(encode.take()));
  Helper helper;
  helper.report_ = Fd{memfd_create("report", MFD_CLOEXEC)};
  SocketPair lifeline = helper.report_ ? make_channel() : SocketPair{};
  if (!lifeline.ours) return fail(errno, "start", "a helper");
  helper.lifeline_ = std::move(lifeline.ours);
  static_assert(kTaskFd == 3 && kReportFd == 4 && kLifelineFd == 5);
  BW_TRY(helper.pid_, spawn({.program = "/proc/self/exe",
                             .argv = {"blastwall", std::string{kHelperCommand}},
                             .files = {streams.input, streams.output, streams.error, orders.get(),
                                       helper.report_.get(), lifeline.theirs.get()},
                             .environment = environment_without_token(),
                             .is_detached = true}));
  return helper;
}

void Helper::dismiss_server() const { shutdown(lifeline_.get(), SHUT_WR); }

std::optional<HelperReport> Helper::finish() const {
  static_cast<void>(wait_for_exit(pid_));
  lseek(report_.get(), 0, SEEK_SET);
  const std::string bytes = read_all(report_, "a helper's report", 2 * kMaxCallBytes).value_or("");
  HelperReport report;
  Decoder decode{bytes};
  decode(report);
  return decode.is_complete() ? std::optional{std::move(report)} : std::nullopt;
}

}  // namespace blastwall::service
