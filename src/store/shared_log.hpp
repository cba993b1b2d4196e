#pragma once

#include <mutex>
#include <string>

#include "store/connections.hpp"
#include "store/log_reader.hpp"

namespace blastwall {

/// The copy of a run's logs in PostgreSQL, where each replica adds the bytes of its own file. With SQLite it
/// does nothing. Safe to use from several threads.
class SharedLog {
 public:
  SharedLog(const std::string& state_dir, std::string run_id);

  /// A number for a new call that no replica has given, or 0 if the log's file is to give one.
  [[nodiscard]] std::uint64_t take_number();
  /// Copies what the file has gained. What the database doesn't take now goes with the next time.
  void send();
  /// Gives the reader what the other replicas have logged since it last got any.
  [[nodiscard]] Result<> fetch(LogReader& reader);

 private:
  Result<> send_news();

  std::string state_dir_;
  std::string run_id_;
  Connections connections_;
  std::mutex sending_;  ///< For the next two.
  std::string replica_;
  std::size_t sent_ = 0;  ///< The database has the file up to here. It is 0 until that is known.
};

}  // namespace blastwall
