#include "guest/call.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <csignal>

#include "base/process.hpp"
#include "guest/furnishing.hpp"
#include "guest/program.hpp"

namespace blastwall::guest {
namespace {

using link::Kind;

/// When the program ends, the `tee` of its `>(tee log)` has yet to write.
constexpr std::chrono::milliseconds kGrace{100};

/// It is the program's user's, so that /dev/stdout can be opened.
Pipe make_stream(const link::Setup& setup) {
  Pipe pipe = make_pipe().value_or(Pipe{});
  if (const auto user = other_user(setup)) [[maybe_unused]]
    const int given = fchown(pipe.reading.get(), user->uid, user->gid);
  return pipe;
}

std::size_t bytes_in(const Fd& pipe) {
  int count = 0;
  ioctl(pipe.get(), FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

}  // namespace

void Call::add_events(std::vector<pollfd>& events, int& patience_millis) const {
  constexpr int kSoonMillis = 10;
  events.push_back({stream_.get(), static_cast<short>(POLLIN | (outbox_.size() > 0 ? POLLOUT : 0)), 0});
  if (to_input_.size() > 0) events.push_back({input_.get(), POLLOUT, 0});
  for (const Output& output : outputs_) {
    if (takes_output()) events.push_back({output.pipe.get(), POLLIN, 0});
  }
  if (exit_ && !has_told_exit_ && (patience_millis < 0 || patience_millis > kSoonMillis))
    patience_millis = kSoonMillis;
}

void Call::pump(const std::function<void(const link::CallOrder&)>& before_start) {
  bool is_open = stream_ && inbox_.fill(stream_.get());
  for (auto frame = inbox_.next(); frame && *frame; frame = inbox_.next()) hear(**frame, before_start);
  pass_input();
  pass_output(outputs_[0], Kind::output);
  pass_output(outputs_[1], Kind::error_output);
  tell_exit_when_due();
  is_open = is_open && outbox_.flush(stream_.get());
  if (!stream_ || (is_open && (!has_told_exit_ || outbox_.size() > 0))) return;
  // A call whose caller has gone is killed. What it had put in the background in another group lives on.
  if (program_ > 0 && !exit_) kill(-program_, SIGKILL);
  has_told_exit_ = true;
  stream_.reset();
  input_.reset();
  outbox_ = to_input_ = {};
}

void Call::hear(const link::Frame& frame, const std::function<void(const link::CallOrder&)>& before_start) {
  if (frame.kind == Kind::input) {
    has_input_ended_ = frame.payload.empty();
    to_input_.add(frame.payload);
  } else if (frame.kind == Kind::signal) {
    const int number = frame.as<int>().value_or(0);
    const bool is_for_job = contains(std::array{SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGSTOP, SIGCONT}, number);
    if (program_ > 0 && !exit_) kill(is_for_job ? -program_ : program_, number);
  } else if (frame.kind == Kind::output_closed) {
    outputs_[frame.as<Kind>() == Kind::output ? 0 : 1].pipe.reset();
  } else if (auto order =
                 frame.kind == Kind::call && program_ == 0 ? frame.as<link::CallOrder>() : std::nullopt) {
    before_start(*order);
    start(std::move(*order));
  }
}

void Call::start(link::CallOrder order) {
  Pipe input = make_stream(setup_);
  Pipe output = make_stream(setup_);
  Pipe error = order.merges_output ? Pipe{} : make_stream(setup_);
  const std::array streams{input.reading.get(), output.writing.get(),
                           (order.merges_output ? output : error).writing.get()};
  const Result<pid_t> program = start_program(setup_, std::move(order), streams);
  if (!program) {
    if (!hint_.empty()) outbox_.add_frame(Kind::error_output, hint_);
    exit_ = {.start_error = program.error().error_number() != 0 ? program.error().error_number() : EIO};
    return;
  }
  program_ = *program;
  input_ = std::move(input.writing);
  outputs_ = {{{std::move(output.reading)}, {std::move(error.reading)}}};
  for (const int end : {input_.get(), outputs_[0].pipe.get(), outputs_[1].pipe.get()})
    link::make_non_blocking(end);
}

void Call::pass_input() {
  const std::size_t before = to_input_.size();
  if (to_input_.flush(input_.get()) && to_input_.size() < before)
    outbox_.add_record(Kind::input_taken, before - to_input_.size());
  if (has_input_ended_ && to_input_.size() == 0) input_.reset();
}

void Call::pass_output(Output& output, Kind kind) {
  if (!output.pipe || !takes_output()) return;
  std::array<char, link::kPieceSize> buffer;
  const ssize_t count = read(output.pipe.get(), buffer.data(), buffer.size());
  if (count == 0) output = {};
  if (count <= 0) return;
  const auto size = static_cast<std::size_t>(count);
  output.owed -= std::min(output.owed, size);
  if (!has_told_exit_) outbox_.add_frame(kind, {buffer.data(), size});
}

void Call::on_exit(pid_t process, int status) {
  if (process != program_ || exit_) return;
  exit_ = {.status = status};
  grace_ends_ = Clock::now() + kGrace;
  for (Output& output : outputs_) output.owed = bytes_in(output.pipe);
}

void Call::tell_exit_when_due() {
  const auto is_drained = [&](const Output& output) {
    return !output.pipe || (output.owed == 0 && Clock::now() >= grace_ends_);
  };
  if (!exit_ || has_told_exit_ || !std::ranges::all_of(outputs_, is_drained)) return;
  outbox_.add_record(Kind::exit, *exit_);
  has_told_exit_ = true;
}

}  // namespace blastwall::guest
