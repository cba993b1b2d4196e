#include "store/log_reader.hpp"

#include <cerrno>

#include "base/files.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLargestLog = std::size_t{256} << 20U;

bool is_call_locked(const Fd& file, std::uint64_t call) {
  struct flock range = lock_of_call(call, F_WRLCK);
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace

void Traces::add(const Traces& more) {
  for (const auto names : {&Traces::changed, &Traces::unkept, &Traces::hosts, &Traces::refused_hosts})
    (this->*names).insert((more.*names).begin(), (more.*names).end());
  unnamed_changes += more.unnamed_changes;
}

Result<> LogReader::read_on() {
  const auto file = open_file(path_, O_RDONLY | O_NONBLOCK);
  if (!file) return file.error().error_number() == ENOENT ? Result<>{} : tl::unexpected(file.error());
  BW_TRY(const auto latest, read_log_header(*file, path_));
  if (!latest) return {};
  latest_call_ = *latest;
  BW_CHECK(read_lines(*file));
  std::vector<std::uint64_t> unlocked = unended_;
  std::erase_if(unlocked, [&](std::uint64_t call) { return is_call_locked(*file, call); });
  if (unlocked.empty()) return {};
  // A call writes its end before it unlocks, so one that still has none after this never will.
  BW_CHECK(read_lines(*file));
  for (const std::uint64_t call : unlocked) {
    if (std::erase(unended_, call) > 0) call_to_change(call)->state = LoggedCall::State::interrupted;
  }
  return {};
}

Result<> LogReader::read_lines(const Fd& file) {
  if (lseek(file.get(), static_cast<off_t>(offset_), SEEK_SET) < 0) return fail(errno, "read", path_);
  BW_TRY(const std::string text, read_all(file, path_, kLargestLog));
  // What follows the last line feed may still be being written.
  const std::size_t whole = text.rfind('\n') + 1;
  offset_ += whole;
  for (const std::string_view line : split(std::string_view{text}.substr(0, whole), '\n')) {
    if (auto record = log_record_in(line))
      std::visit([this](auto& content) { take(std::move(content)); }, *record);
  }
  return {};
}

std::uint64_t LogReader::missing_calls() const {
  return latest_call_ - std::min<std::uint64_t>(latest_call_, places_.size());
}

LoggedCall* LogReader::call_to_change(std::uint64_t number) {
  const auto place = places_.find(number);
  if (place == places_.end()) return nullptr;
  auto& call = std::get<LoggedCall>(entries_[place->second]);
  ++call.revision;
  return &call;
}

Traces& LogReader::traces_of(std::uint64_t number) {
  if (number == 0) number = unended_.empty() ? last_started_ : unended_.back();
  LoggedCall* call = call_to_change(number);
  return call != nullptr ? call->traces : other_traces_;
}

void LogReader::take(CallDecided record) {
  if (places_.try_emplace(record.call, entries_.size()).second) entries_.emplace_back(LoggedCall{});
  LoggedCall* call = call_to_change(record.call);
  call->decided = std::move(record);
}

void LogReader::take(const CallStarted& record) {
  LoggedCall* call = call_to_change(record.call);
  if (call == nullptr) return;
  call->state = LoggedCall::State::running;
  call->started_at = record.unix_micros;
  unended_.push_back(record.call);
  last_started_ = record.call;
}

void LogReader::take(CallEnded record) {
  LoggedCall* call = call_to_change(record.call);
  if (call == nullptr) return;
  std::erase(unended_, record.call);
  call->state = LoggedCall::State::ended;
  call->ended = std::move(record);
}

void LogReader::take(const PathsChanged& record) {
  Traces& traces = traces_of(record.call);
  for (std::string& path : record.changed.unpacked()) traces.changed.insert(std::move(path));
  for (std::string& path : record.unkept.unpacked()) traces.unkept.insert(std::move(path));
  traces.unnamed_changes += record.unnamed;
}

void LogReader::take(HostContacted record) {
  Traces& traces = traces_of(0);
  (record.is_refused ? traces.refused_hosts : traces.hosts).insert(std::move(record.host));
}

void LogReader::take(EventHappened record) {
  if (record.kind == LogEvent::undo || record.kind == LogEvent::redo) {
    for (const std::uint64_t number : record.calls) {
      if (LoggedCall* call = call_to_change(number)) call->is_undone = record.kind == LogEvent::undo;
    }
  }
  entries_.emplace_back(std::move(record));
}

}  // namespace blastwall
