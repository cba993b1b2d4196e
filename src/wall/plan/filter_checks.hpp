#pragma once

#include <linux/seccomp.h>

#include <cerrno>
#include <cstddef>
#include <initializer_list>

#include "wall/plan/seccomp.hpp"

// The parts that seccomp filters are built from.
namespace blastwall::wall {

// Some releases of <linux/ioprio.h> are not valid C++.
inline constexpr std::uint32_t kIoPriorityOfProcess = 1;
inline constexpr std::uint32_t kIoPriorityOfUser = 3;

inline constexpr std::uint32_t kIoctlType = 0xff00;

inline constexpr std::uint32_t kAllow = SECCOMP_RET_ALLOW;
inline constexpr std::uint32_t kAskBroker = SECCOMP_RET_USER_NOTIF;

constexpr std::uint32_t refuse(int error) { return SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error); }
inline constexpr std::uint32_t kDeny = refuse(EPERM);

inline sock_filter load(std::size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<__u32>(offset)};
}
inline sock_filter give(std::uint32_t verdict) { return {BPF_RET | BPF_K, 0, 0, verdict}; }
inline sock_filter jump(int test, std::uint32_t value, std::size_t if_true, std::size_t if_false) {
  return {static_cast<__u16>(BPF_JMP | test | BPF_K), static_cast<__u8>(if_true), static_cast<__u8>(if_false),
          value};
}

/// Tests of a call's arguments, in order. The first that holds gives the verdict.
class Checks {
 public:
  /// Chooses the low half of an argument, which is all that the kernel reads of an int.
  Checks& argument(std::size_t index) { return add({load(offsetof(seccomp_data, args) + 8 * index)}); }
  Checks& high_half(std::size_t index) { return add({load(offsetof(seccomp_data, args) + 8 * index + 4)}); }
  Checks& masked(std::uint32_t bits) { return add({{BPF_ALU | BPF_AND | BPF_K, 0, 0, bits}}); }
  Checks& is(std::initializer_list<std::uint32_t> values, std::uint32_t verdict) {
    std::size_t left = values.size();
    for (const std::uint32_t value : values) {
      --left;
      add({jump(BPF_JEQ, value, left, left == 0 ? 1 : 0)});
    }
    return add({give(verdict)});
  }
  Checks& is_neither(std::uint32_t first, std::uint32_t second, std::uint32_t verdict) {
    return add({jump(BPF_JEQ, first, 2, 0), jump(BPF_JEQ, second, 1, 0), give(verdict)});
  }
  Checks& has_any(std::uint32_t bits, std::uint32_t verdict) {
    return add({jump(BPF_JSET, bits, 0, 1), give(verdict)});
  }
  Checks& has_none(std::uint32_t bits, std::uint32_t verdict) {
    return add({jump(BPF_JSET, bits, 1, 0), give(verdict)});
  }
  Checks& above(std::uint32_t value, std::uint32_t verdict) {
    return add({jump(BPF_JGT, value, 0, 1), give(verdict)});
  }
  Checks& below(std::uint32_t value, std::uint32_t verdict) {
    return add({jump(BPF_JGE, value, 1, 0), give(verdict)});
  }

  /// For this value, code that always gives a verdict.
  Checks& branch(std::uint32_t value, const SyscallFilter& code) {
    add({jump(BPF_JEQ, value, 0, code.size())});
    code_.insert(code_.end(), code.begin(), code.end());
    return *this;
  }

  /// Applies the checks to `calls`. If none holds, the verdict is `otherwise`.
  void apply_to(std::initializer_list<int> calls, SyscallFilter& filter,
                std::uint32_t otherwise = kAllow) const {
    std::size_t left = calls.size();
    for (const int call : calls) {
      --left;
      filter.push_back(jump(BPF_JEQ, call, left, left == 0 ? code_.size() + 1 : 0));
    }
    append_to(filter, otherwise);
  }
  void append_to(SyscallFilter& filter, std::uint32_t otherwise) const {
    filter.insert(filter.end(), code_.begin(), code_.end());
    filter.push_back(give(otherwise));
  }

 private:
  Checks& add(std::initializer_list<sock_filter> instructions) {
    code_.insert(code_.end(), instructions);
    return *this;
  }

  SyscallFilter code_;
};

/// What namespaces would otherwise confine. These come first in the filter, and so decide.
void check_shared_host(const FilterOptions& options, SyscallFilter& filter);

}  // namespace blastwall::wall
