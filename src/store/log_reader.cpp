#include "store/log_reader.hpp"

#include <cerrno>
#include <numeric>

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
  for (const auto names :
       {&Traces::changed, &Traces::removed, &Traces::unkept, &Traces::hosts, &Traces::refused_hosts})
    (this->*names).insert((more.*names).begin(), (more.*names).end());
  unnamed_changes += more.unnamed_changes;
}

Result<> LogReader::read_on() {
  const auto file = open_file(path_, O_RDONLY | O_NONBLOCK);
  if (!file) return file.error().error_number() == ENOENT ? Result<>{} : tl::unexpected(file.error());
  BW_TRY(const auto latest, read_log_header(*file, path_));
  if (!latest) return {};
  latest_call_ = std::max(latest_call_, *latest);
  choose("");
  BW_CHECK(read_lines(*file));
  std::vector<std::uint64_t> unlocked = source().unended;
  std::erase_if(unlocked, [&](std::uint64_t call) { return is_call_locked(*file, call); });
  if (unlocked.empty()) return {};
  // A call writes its end before it unlocks, so one that still has none after this never will.
  BW_CHECK(read_lines(*file));
  for (const std::uint64_t call : unlocked) {
    if (std::erase(source().unended, call) == 0) continue;
    call_to_change(call)->state = LoggedCall::State::interrupted;
    ++calls_cut_short_;
  }
  return {};
}

Result<> LogReader::read_lines(const Fd& file) {
  if (lseek(file.get(), static_cast<off_t>(source().offset), SEEK_SET) < 0) return fail(errno, "read", path_);
  BW_TRY(const std::string bytes, read_all(file, path_, kLargestLog));
  take_bytes(bytes);
  return {};
}

LogReader::Source& LogReader::choose(const std::string& replica) {
  chosen_ = &*sources_.try_emplace(replica).first;
  return source();
}

void LogReader::take_bytes(std::string_view bytes) {
  source().offset += bytes.size();
  std::string& text = source().rest.append(bytes);
  const std::size_t whole = text.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view{text}.substr(0, whole), '\n')) {
    if (auto record = log_record_in(line))
      std::visit([this](auto& content) { take(std::move(content)); }, *record);
  }
  text = text.substr(whole);
}

void LogReader::add_part(const std::string& replica, std::size_t start, std::string_view bytes) {
  Source& theirs = choose(replica);
  // A database that crashes may lose its last parts.
  if (start > theirs.offset) {
    theirs.rest.clear();
    theirs.offset = start;
  }
  take_bytes(bytes.substr(std::min(theirs.offset - start, bytes.size())));
}

std::size_t LogReader::size_of(const std::string& replica) const {
  const auto found = sources_.find(replica);
  return found == sources_.end() ? kLogHeaderSize : found->second.offset;
}

void LogReader::set_gone(const std::string& replica, bool is_gone) {
  const Source& theirs = choose(replica);
  const auto state = is_gone ? LoggedCall::State::interrupted : LoggedCall::State::running;
  for (const std::uint64_t number : theirs.unended) {
    auto& call = std::get<LoggedCall>(entries_[theirs.places.at(number)]);
    if (std::exchange(call.state, state) == state) continue;
    ++call.revision;
    calls_cut_short_ += is_gone;
  }
}

std::vector<std::size_t> LogReader::order() const {
  std::vector<std::size_t> places(entries_.size());
  std::iota(places.begin(), places.end(), 0);
  if (sources_.size() < 2) return places;
  // Each replica's entries keep their order, so all replicas show the same.
  std::map<Sources::const_pointer, std::string_view> latest;
  std::vector<std::string_view> times;
  for (const std::size_t place : places) {
    const auto* call = std::get_if<LoggedCall>(&entries_[place]);
    std::string_view& time = latest[origins_[place]];
    time = std::max<std::string_view>(
        time, call != nullptr ? call->decided.time : std::get<EventHappened>(entries_[place]).time);
    times.push_back(time);
  }
  std::ranges::stable_sort(places, {}, [&](std::size_t place) { return times[place]; });
  return places;
}

std::uint64_t LogReader::missing_calls() const {
  std::uint64_t known = 0;
  for (const auto& [replica, theirs] : sources_) known += theirs.places.size();
  return latest_call_ - std::min(latest_call_, known);
}

LoggedCall* LogReader::call_to_change(std::uint64_t number) {
  const auto place = source().places.find(number);
  if (place == source().places.end()) return nullptr;
  auto& call = std::get<LoggedCall>(entries_[place->second]);
  ++call.revision;
  return &call;
}

Traces& LogReader::traces_of(std::uint64_t number) {
  if (number == 0) number = source().unended.empty() ? source().last_started : source().unended.back();
  LoggedCall* call = call_to_change(number);
  return call != nullptr ? call->traces : other_traces_;
}

void LogReader::take(CallDecided record) {
  if (source().places.try_emplace(record.call, entries_.size()).second) {
    entries_.emplace_back(LoggedCall{});
    origins_.push_back(chosen_);
  }
  latest_call_ = std::max(latest_call_, record.call);
  LoggedCall* call = call_to_change(record.call);
  call->decided = std::move(record);
}

void LogReader::take(const CallStarted& record) {
  LoggedCall* call = call_to_change(record.call);
  if (call == nullptr) return;
  call->state = LoggedCall::State::running;
  call->started_at = record.unix_micros;
  source().unended.push_back(record.call);
  source().last_started = record.call;
}

void LogReader::take(CallEnded record) {
  LoggedCall* call = call_to_change(record.call);
  if (call == nullptr) return;
  std::erase(source().unended, record.call);
  call->state = LoggedCall::State::ended;
  calls_cut_short_ += !record.why.empty();
  call->ended = std::move(record);
}

void LogReader::take(const PathsChanged& record) {
  Traces& traces = traces_of(record.call);
  for (std::string& path : record.changed.unpacked()) {
    traces.removed.erase(path);
    traces.changed.insert(std::move(path));
  }
  for (std::string& path : record.unkept.unpacked()) traces.unkept.insert(std::move(path));
  traces.unnamed_changes += record.unnamed;
}

void LogReader::take(const PathsRemoved& record) {
  Traces& traces = traces_of(record.call);
  for (std::string& path : record.paths.unpacked()) {
    if (traces.changed.contains(path)) traces.removed.insert(std::move(path));
  }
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
  origins_.push_back(chosen_);
}

void LogReader::take(const HostsWanted& record) {
  if (LoggedCall* call = call_to_change(record.call))
    call->traces.refused_hosts.insert(record.hosts.begin(), record.hosts.end());
}

}  // namespace blastwall
