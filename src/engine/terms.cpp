#include "engine/terms.hpp"

#include "base/files.hpp"
#include "engine/history.hpp"
#include "policy/policy_json.hpp"

namespace blastwall::engine {

Terms::Terms(Policy issued) : policy{std::move(issued)}, gate{policy}, recorders{recorders_for(policy)} {}

void Terms::replace(const Policy& widened) {
  policy = widened;
  recorders.set_roots(recorders_for(policy).roots());
}

Result<Policy> policy_in(const Json& stored, const std::string& state_dir) {
  BW_TRY(Policy policy, policy_from_json(stored));
  policy.state_dir = state_dir;
  return policy;
}

std::shared_ptr<const Policy> GrantWatch::latest() {
  const auto status = link_status(run_->path());
  if (!status || status->st_size == size_) return latest_;
  Result<Policy> widened =
      RunFile::open(policy_->state_dir, policy_->run_id, run_->reach()).and_then([&](const auto& file) {
        return policy_in(file->policy(), policy_->state_dir);
      });
  if (!widened) return latest_;
  size_ = status->st_size;
  latest_ = std::make_shared<const Policy>(std::move(*widened));
  return latest_;
}

}  // namespace blastwall::engine
