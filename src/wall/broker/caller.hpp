#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>

#include "wall/broker/trapped_call.hpp"

namespace blastwall::wall {

/// Where a path leads, as the program sees it.
struct Place {
  Fd folder;                           ///< Not open if only the file is known, as by a descriptor.
  std::string name;                    ///< With a slash at its end, if the path had one.
  Fd file;                             ///< With O_PATH. Only `find_file` opens it.
  std::optional<struct statx> status;  ///< Nothing if there is no such file.

  bool is(mode_t type) const { return status && (mode_t{status->stx_mode} & S_IFMT) == type; }
};

/// Looks at a sandbox's threads and files from outside. It follows links by itself, because the kernel would
/// read an absolute one, and /proc/self, as the broker's own. What fails here sets errno.
class Callers {
 public:
  explicit Callers(bool has_namespaces) : has_namespaces_{has_namespaces} {}

  /// The rest is about this call's thread.
  void turn_to(const TrappedCall& call) { call_ = &call; }

  /// Closes the descriptors that it holds of threads.
  void forget_threads() { threads_.clear(); }

  /// For a call that makes, removes or renames a name.
  [[nodiscard]] std::optional<Place> find_name(int folder, std::string_view path);
  /// An empty path means `folder` itself. The file need not exist.
  [[nodiscard]] std::optional<Place> find_file(int folder, std::string_view path, bool follows);
  /// In the sandbox's view. That of a pipe or the like doesn't start with a slash.
  [[nodiscard]] std::optional<std::string> path_of(const Place& place);

  [[nodiscard]] mode_t umask();
  /// The error with which a signal would end a wait in the kernel now, or 0.
  [[nodiscard]] int interruption();

 private:
  struct Thread {
    Fd folder;
    Fd status;
    Fd process;
  };

  /// Tries again with new descriptors, in case the thread's id has been reused.
  template <class Attempt>
  auto with_thread(const Attempt& attempt);
  std::string_view status();
  const Fd& root();
  Fd descriptor(int number);
  Fd start_of(int folder, std::string_view path);
  Fd find_folder(Fd start, std::string_view path, int& links_left);
  std::optional<Place> find(Fd start, std::string_view path, bool follows, int& links_left);
  std::optional<Place> follow_in_proc(Place link, int& links_left);
  std::optional<std::string> path_of(const Fd& file);
  std::optional<std::string> path_of_deep(const Fd& folder);

  bool has_namespaces_;
  const TrappedCall* call_ = nullptr;
  std::map<pid_t, Thread> threads_;
  Fd root_;
  std::string root_path_;
  Fd own_descriptors_;
  std::array<char, 8192> status_;
};

[[nodiscard]] std::optional<struct statx> status_at(const Fd& folder, const char* name);
/// A field of /proc/PID/stat, counted as in proc(5), or 0.
[[nodiscard]] std::uint64_t fact_of_process(std::uint64_t process, int field);
/// With no namespaces: whether a process descends from the same init as the caller.
[[nodiscard]] bool is_in_sandbox_of(const TrappedCall& call, std::uint64_t process);

}  // namespace blastwall::wall
