#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace blastwall::history {

/// Whose history it is, and its limits.
struct Setup {
  std::string state_dir;
  std::string workspace;
  std::string run_id;
  std::uint64_t most_bytes = 0;
  std::uint64_t most_days = 0;
  std::function<bool(const std::string& run_id)> is_open;
  /// Takes the paths that a call has changed, those of them whose earlier version was not kept, and those
  /// that are gone.
  std::function<void(const std::string& run_id, std::uint64_t call, const Strings& changed,
                     const Strings& unkept, const Strings& removed)>
      report;
};

/// A span's folder is named TIME_RUN_WHAT, so that the names alone say which spans a command needs.
struct SpanName {
  enum class Kind { call, undo, redo };

  std::string folder;  ///< Its path.
  std::string time;    ///< These sort as text.
  std::string run_id;
  Kind kind = Kind::call;
  std::uint64_t call = 0;
};

/// The spans of one workspace, in STATE/history.
class Catalog {
 public:
  Catalog(const std::string& state_dir, const std::string& workspace);
  /// Of every workspace that has a history.
  [[nodiscard]] static std::vector<Catalog> all_in(const std::string& state_dir);
  [[nodiscard]] static std::string top_in(const std::string& state_dir);
  /// As in a span's name.
  [[nodiscard]] static std::string time_of(std::string timestamp);

  const std::string& folder() const { return folder_; }
  /// The oldest first.
  [[nodiscard]] std::vector<SpanName> spans() const;
  [[nodiscard]] std::optional<SpanName> named(std::string_view name) const;
  [[nodiscard]] Result<SpanName> make(const std::string& run_id, SpanName::Kind kind,
                                      std::uint64_t call = 0) const;

  /// Notes which spans an undo or a redo takes back. That counts once its plan is done.
  [[nodiscard]] static Result<> set_reverted(const SpanName& span, const std::vector<SpanName>& reverted);
  [[nodiscard]] std::vector<SpanName> reverted_by(const SpanName& span) const;
  /// The folders of those among these spans that stand taken back.
  [[nodiscard]] std::set<std::string> taken_back(const std::vector<SpanName>& spans) const;

 private:
  explicit Catalog(std::string folder) : folder_{std::move(folder)} {}

  std::string folder_;
};

}  // namespace blastwall::history
