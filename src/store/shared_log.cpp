#include "store/shared_log.hpp"

#include "base/base64.hpp"
#include "base/files.hpp"
#include "store/call_log.hpp"
#include "store/postgres.hpp"
#include "store/replicas.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLargestPart = std::size_t{256} << 10U;

Result<> fetch_parts(const Database& database, const std::string& run_id, const std::string& replica,
                     std::size_t end, LogReader& reader) {
  for (std::size_t known = 0; reader.size_of(replica) < end && known != reader.size_of(replica);) {
    known = reader.size_of(replica);
    BW_CHECK(database.query(
        "SELECT start_at, bytes FROM log_parts WHERE run_id = :run AND replica = :replica AND end_at > "
        ":known "
        "ORDER BY end_at LIMIT 5000",
        {{"run", run_id}, {"replica", replica}, {"known", known}}, [&](const Json& part) {
          reader.add_part(replica, part["start_at"], from_base64(text_at(part, "bytes")).value_or(""));
        }));
  }
  return {};
}

}  // namespace

SharedLog::SharedLog(const std::string& state_dir, std::string run_id)
    : state_dir_{state_dir}, run_id_{std::move(run_id)}, connections_{state_dir, database_url()} {}

std::uint64_t SharedLog::take_number() {
  if (!connections_.is_postgres()) return 0;
  std::uint64_t number = 0;
  // The file is ahead if it has numbered calls while the database was away.
  const Json parameters{{"run", run_id_}, {"own", CallLog{state_dir_, run_id_}.latest_call() + 1}};
  static_cast<void>(connections_.use([&](const Database& database) {
    return database.query(
        concat(
            "INSERT INTO log_numbers SELECT :run, CAST(:own AS BIGINT) WHERE ", kUnsynced,
            " ON CONFLICT (run_id) DO UPDATE SET latest = greatest(log_numbers.latest + 1, excluded.latest) "
            "RETURNING latest"),
        parameters, [&](const Json& row) { number = row["latest"]; });
  }));
  return number;
}

void SharedLog::send() {
  if (connections_.is_postgres()) static_cast<void>(send_news());
}

/// Two processes may send the same bytes. Parts overlap then, and the reader takes each byte once.
Result<> SharedLog::send_news() {
  const std::scoped_lock lock{sending_};
  const CallLog log{state_dir_, run_id_};
  const auto size = static_cast<std::size_t>(log.size());
  if (size <= std::max(sent_, kLogHeaderSize)) return {};
  if (replica_.empty()) {
    BW_TRY(replica_, replica_id(state_dir_));
  }
  BW_TRY(const Fd file, open_file(log.path(), O_RDONLY | O_NONBLOCK));
  return connections_.use([&](const Database& database) -> Result<> {
    constexpr std::size_t kOfOneCall = 4096;
    Json part{{"run", run_id_}, {"replica", replica_}};
    if (sent_ == 0 || size - sent_ > kOfOneCall) {
      BW_TRY(const Json row, database.row("SELECT coalesce(max(end_at), 0) AS size FROM log_parts WHERE "
                                          "run_id = :run AND replica = :replica",
                                          part));
      sent_ = std::max({sent_, row["size"].get<std::size_t>(), kLogHeaderSize});
    }
    while (sent_ < size) {
      std::string bytes(std::min(size - sent_, kLargestPart), '\0');
      if (!std::cmp_equal(pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(sent_)),
                          bytes.size()))
        return fail("the log is shorter than it was");
      part.update({{"start", sent_}, {"end", sent_ + bytes.size()}, {"bytes", to_base64(bytes)}});
      BW_CHECK(database.execute(concat("INSERT INTO log_parts SELECT :run, :replica, CAST(:start AS BIGINT), "
                                       "CAST(:end AS BIGINT), :bytes WHERE ",
                                       kUnsynced),
                                part));
      sent_ += bytes.size();
    }
    return {};
  });
}

Result<> SharedLog::fetch(LogReader& reader) {
  if (!connections_.is_postgres()) return {};
  BW_TRY(const std::string own, replica_id(state_dir_));
  return connections_.use([&](const Database& database) -> Result<> {
    std::vector<Json> others;
    BW_CHECK(database.query(
        concat(
            "SELECT replica, max(end_at) AS size, (SELECT seen_at < ", kSilentSince,
            " FROM replicas WHERE id = replica) OR (SELECT status != 'running' FROM run_sandboxes WHERE id = "
            ":run) AS is_over FROM log_parts WHERE run_id = :run AND replica != :own GROUP BY replica"),
        {{"run", run_id_}, {"own", own}}, [&](Json row) { others.push_back(std::move(row)); }));
    for (const Json& other : others) {
      const std::string& replica = text_at(other, "replica");
      BW_CHECK(fetch_parts(database, run_id_, replica, other["size"], reader));
      reader.set_gone(replica, other["is_over"] == true);
    }
    return {};
  });
}

}  // namespace blastwall
