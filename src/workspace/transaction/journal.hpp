#pragma once

#include <optional>
#include <string>

#include "workspace/transaction/plan.hpp"

namespace blastwall {

/// A file that holds a plan once for each phase that it has reached. The last whole one counts.
class Journal {
 public:
  [[nodiscard]] static Result<Journal> create(const std::string& path);
  /// Nothing if its writer died before the first plan was whole.
  [[nodiscard]] static Result<std::optional<Plan>> read(const std::string& path);

  /// On failure the journal is as it was.
  [[nodiscard]] Result<> append(const Plan& plan, bool durably);

 private:
  Journal(std::string path, Fd file) : path_{std::move(path)}, file_{std::move(file)} {}

  std::string path_;
  Fd file_;
  off_t size_ = 0;
  bool has_durable_name_ = false;
};

}  // namespace blastwall
