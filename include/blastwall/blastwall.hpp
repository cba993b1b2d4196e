#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "blastwall/history.hpp"
#include "blastwall/provenance.hpp"
#include "blastwall/types.hpp"

namespace blastwall {

/// blastwall itself failed or was misused. A denial is no error: it is a Decision.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One agent's work under one frozen policy. Its caps and its kill hold across threads and processes.
/// This object is only a handle: the run goes on until it is ended or killed. Functions throw Error.
class Run {
 public:
  [[nodiscard]] static Run start(const Options& options = {});
  /// Joins a run that any process started.
  [[nodiscard]] static Run open(const std::string& id);

  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] Status status() const;
  [[nodiscard]] Usage usage() const;

  /// Judges and counts a call that the caller will make itself, so no wall stands behind this answer.
  [[nodiscard]] Decision check(std::string_view tool, std::string_view args_json, double cost_usd = 0) const;
  /// The same for a call that text of this provenance asked for.
  [[nodiscard]] Decision check(std::string_view tool, std::string_view args_json, Provenance provenance,
                               double cost_usd = 0) const;
  /// Judges a program and runs it behind the wall. Returns when nothing of it is left.
  [[nodiscard]] Outcome exec(const std::vector<std::string>& argv, Streams streams = {}) const;
  /// The same for a bash command.
  [[nodiscard]] Outcome exec_shell(std::string_view command, Streams streams = {}) const;

  /// As in provenance.hpp. With `provenance_enabled` off, no tag is added and all text is trusted.
  [[nodiscard]] std::string wrap(Provenance provenance, std::string_view source,
                                 std::string_view content) const;
  [[nodiscard]] bool is_tool_invocation_from_trusted(std::string_view context, std::size_t offset) const;

  /// Its calls and what people did to it, the oldest first.
  [[nodiscard]] std::vector<TimelineEntry> log() const;
  /// The same as OpenTelemetry's JSON, for a collector's /v1/traces.
  [[nodiscard]] std::string otlp() const;
  /// One call's changes. Without a call, a transaction's pending ones, or else those of all calls that stand.
  [[nodiscard]] Diff diff(std::optional<std::uint64_t> call = {}) const;

  // The next six are a person's to use. Never offer them to the agent as tools.

  [[nodiscard]] Changed commit() const;
  void rollback() const;
  [[nodiscard]] Changed undo(const UndoOptions& options = {}) const;
  /// Takes back the last undo of calls.
  [[nodiscard]] Changed redo(bool force = false) const;
  /// Adds what `blastwall allow` takes, such as {.allow_hosts = {"pypi.org"}}. Returns notes for the user.
  std::vector<std::string> allow(const Options& grant) const;  // NOLINT(modernize-use-nodiscard)
  /// After a kill or a spent cap: a new run with the same policy and grants, and fresh caps.
  [[nodiscard]] Run resume() const;

  /// Ends the run's live processes, and denies every later call.
  void kill() const;
  /// The same, as a normal end. It also removes the run's scratch folder.
  void end() const;

 private:
  struct State;
  explicit Run(std::shared_ptr<State> state);

  std::shared_ptr<State> state_;
};

}  // namespace blastwall
