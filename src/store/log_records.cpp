#include "store/log_records.hpp"

#include <cerrno>
#include <cstring>

#include "base/codec.hpp"
#include "base/escaping.hpp"
#include "store/records.hpp"

namespace blastwall {

template <class Codec>
void fields(Codec& codec, CallDecided& it) {
  codec(it.call, it.time, it.tool, it.summary, it.verdict, it.is_enforced, it.asks_person, it.is_sandboxed,
        it.rule, it.detail, it.proposal);
}
template <class Codec>
void fields(Codec& codec, CallStarted& it) {
  codec(it.call, it.unix_micros);
}
template <class Codec>
void fields(Codec& codec, CallEnded& it) {
  codec(it.call, it.micros, it.has_exit_code, it.exit_code, it.why);
}
template <class Codec>
void fields(Codec& codec, PackedPaths& it) {
  codec(it.shared, it.rests);
}
template <class Codec>
void fields(Codec& codec, PathsChanged& it) {
  codec(it.call, it.changed, it.unkept, it.unnamed);
}
template <class Codec>
void fields(Codec& codec, PathsRemoved& it) {
  codec(it.call, it.paths);
}
template <class Codec>
void fields(Codec& codec, HostUnreached& it) {
  codec(it.cause);
}
template <class Codec>
void fields(Codec& codec, HostContacted& it) {
  codec(it.host, it.is_refused);
}
template <class Codec>
void fields(Codec& codec, HostsWanted& it) {
  codec(it.call, it.hosts);
}
template <class Codec>
void fields(Codec& codec, EventHappened& it) {
  codec(it.kind, it.time, it.text, it.calls);
}

namespace {

constexpr std::string_view kLogMagic = "blastwall-log 1\n";
static_assert(kLogMagic.size() + sizeof(std::uint64_t) == kLogHeaderSize);

template <std::size_t kType = 0>
std::optional<LogRecord> decode_record(std::size_t type, Decoder& decoder) {
  if constexpr (kType < std::variant_size_v<LogRecord>) {
    if (type != kType) return decode_record<kType + 1>(type, decoder);
    std::variant_alternative_t<kType, LogRecord> record;
    decoder(record);
    if (decoder.is_complete()) return record;
  }
  return std::nullopt;
}

bool has_known_names(const LogRecord& record) {
  if (const auto* call = std::get_if<CallDecided>(&record))
    return static_cast<std::size_t>(call->verdict) < kVerdictNames.size();
  const auto* event = std::get_if<EventHappened>(&record);
  return event == nullptr || static_cast<std::size_t>(event->kind) < kLogEventNames.size();
}

}  // namespace

PackedPaths PackedPaths::of(const Strings& sorted) {
  PackedPaths packed;
  std::string_view before;
  for (const std::string& path : sorted) {
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(path, before).in1 - path.begin());
    packed.shared.push_back(shared);
    packed.rests.push_back(path.substr(shared));
    before = path;
  }
  return packed;
}

Strings PackedPaths::unpacked() const {
  Strings paths;
  for (std::size_t index = 0; index < std::min(shared.size(), rests.size()); ++index)
    paths.push_back(concat(paths.empty() ? "" : paths.back().substr(0, shared[index]), rests[index]));
  return paths;
}

std::string log_line(const LogRecord& record) {
  Encoder encoder;
  // Types count from 1, so that the zeros which a power cut leaves are no record.
  std::visit([&](const auto& content) { encoder(record.index() + 1, content); }, record);
  return concat("\n", replace_all(replace_all(encoder.take(), "%", "%25"), "\n", "%0A"), "\n");
}

std::optional<LogRecord> log_record_in(std::string_view line) {
  const std::string bytes = percent_decoded(line);
  Decoder decoder{bytes};
  std::size_t type = 0;
  decoder(type);
  std::optional<LogRecord> record = decode_record(type - 1, decoder);
  if (record && !has_known_names(*record)) record.reset();
  return record;
}

std::string log_header(std::uint64_t latest_call) {
  std::string header{kLogMagic};
  header.resize(kLogHeaderSize);
  std::memcpy(&header[kLogMagic.size()], &latest_call, sizeof latest_call);
  return header;
}

Result<std::optional<std::uint64_t>> read_log_header(const Fd& file, const std::string& path) {
  std::array<char, kLogHeaderSize> header{};
  const ssize_t size = pread(file.get(), header.data(), header.size(), 0);
  if (size < 0) return fail(errno, "read", path);
  if (static_cast<std::size_t>(size) < header.size()) return std::nullopt;
  if (std::string_view{header.data(), kLogMagic.size()} != kLogMagic)
    return fail(path + " is damaged, or from a later release; remove it, or use that release");
  std::uint64_t latest_call = 0;
  std::memcpy(&latest_call, &header[kLogMagic.size()], sizeof latest_call);
  return latest_call;
}

}  // namespace blastwall
