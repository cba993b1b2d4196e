#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/fd.hpp"
#include "runtime/link/announcer.hpp"
#include "runtime/link/frames.hpp"
#include "runtime/link/messages.hpp"

namespace blastwall::link {

/// For the next piece of a transfer.
inline constexpr int kTransferPatienceMillis = 60'000;

/// What one side knows of the shares: each path as it was when it was last sent or received. So only changes
/// travel, and neither side undoes what the other didn't touch. It follows no link, and carries no device,
/// pipe, socket, owner or set-uid bit. Hard links arrive as copies.
class Mirror {
 public:
  struct Owner {
    uid_t uid;
    gid_t gid;
  };
  enum class Side { host, guest };

  /// A guest's agent that is root gives what programs may change to `programs`, and keeps the rest.
  Mirror(Side side, std::vector<Share> shares, std::optional<Owner> programs = std::nullopt)
      : side_{side}, shares_{std::move(shares)}, programs_{programs} {}

  /// For the calls to come. The roots must be the same.
  void set_shares(std::vector<Share> shares) { shares_ = std::move(shares); }

  /// Sends what has changed here, and `done`. Fails at once if the files would then hold more than
  /// `capacity`.
  [[nodiscard]] Result<> send(int stream, std::uint64_t capacity);
  /// Applies frames up to `done`. Returns the paths that it left alone, as they may not be changed. The
  /// host's side may give an announcer, which is asked before each change.
  [[nodiscard]] Result<Strings> receive(Inbox& inbox, int stream, Announcer* announcer = nullptr);
  /// The host's files that had changed too when the guest's came, under the names that they have now.
  [[nodiscard]] Strings take_kept() { return std::exchange(kept_, {}); }

 private:
  struct Stamp {
    mode_t mode = 0;
    ino_t inode = 0;
    off_t size = 0;
    std::int64_t modified = 0;
    std::int64_t changed = 0;

    static Stamp of(const struct stat& status);
    bool operator==(const Stamp&) const = default;
  };
  using Stamps = std::map<std::string, Stamp>;

  const Share* share_of(std::string_view path) const;
  std::string local_path(const Share& share, std::string_view path) const;
  Result<> scan(int parent, const char* name, const std::string& path, Stamps& found) const;
  Result<> send_entry(const std::string& path, const Stamp& stamp, Outbox& outbox, int stream) const;
  Result<> apply(const Entry& entry, const Share& share, Inbox& inbox, int stream, Announcer* announcer);
  Result<struct stat> write_entry(const Entry& entry, const Share& share, const std::string& local,
                                  Inbox& inbox, int stream) const;
  Result<> set_aside(const Entry& entry, Announcer& announcer, Inbox& inbox, int stream);
  bool has_own_change(const std::string& path, const struct stat& status) const;
  Result<> keep_beside(const std::string& local, const std::string& beside, const std::string& path);
  bool finish(const Entry& entry, const Share& share, const Fd& made, const struct stat& model) const;

  Side side_;
  std::vector<Share> shares_;
  std::optional<Owner> programs_;
  Stamps known_;
  Strings kept_;
};

/// Copies a transfer from a guest into a file, so that nothing is applied until all of it has come and been
/// checked. Returns the room that it needs. The failure's errno is EDQUOT if they pass `budget`.
[[nodiscard]] Result<std::uint64_t> stage(Inbox& inbox, int stream, int file, std::uint64_t budget);

/// Whether an entry is one that `send` could have made.
[[nodiscard]] bool is_sound(const Entry& entry);
/// Reads the frames of an entry's content.
[[nodiscard]] Result<> read_content(const Entry& entry, Inbox& inbox, int stream,
                                    const std::function<Result<>(std::string_view)>& take);
/// Nothing at `done`. The peer's `failed` is a failure.
[[nodiscard]] Result<std::optional<Entry>> read_entry(Inbox& inbox, int stream);

}  // namespace blastwall::link
