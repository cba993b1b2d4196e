#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace blastwall {

/// Keeps the values that were used last. Safe to use from several threads.
template <class Value>
class Cache {
 public:
  explicit Cache(std::size_t capacity) : capacity_{capacity} {}

  [[nodiscard]] std::optional<Value> find(const std::string& key) {
    const std::scoped_lock lock{mutex_};
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    found->second.last_use = ++uses_;
    return found->second.value;
  }

  void put(const std::string& key, Value value) {
    const std::scoped_lock lock{mutex_};
    entries_.insert_or_assign(key, Entry{std::move(value), ++uses_});
    if (entries_.size() > capacity_)
      entries_.erase(
          std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }

  template <class Condition>
  void erase_if(const Condition& holds) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(entries_, [&](const auto& entry) { return holds(entry.second.value); });
  }

 private:
  struct Entry {
    Value value;
    std::uint64_t last_use;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace blastwall
