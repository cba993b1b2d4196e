#include "runtime/firecracker/microvm.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <filesystem>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "runtime/firecracker/api.hpp"
#include "runtime/firecracker/boot_order.hpp"
#include "runtime/firecracker/monitor.hpp"
#include "runtime/firecracker/work_folder.hpp"

namespace blastwall::firecracker {
namespace {

// Firecracker is told only these relative names. They hold in a jail too, and fit in a socket's address.
constexpr const char* kApiSocket = "api.sock";
constexpr const char* kVsock = "vsock";
constexpr const char* kInitramfsFile = "initramfs";

/// Above the ids of accounts and of containers' ranges. The machine daemon's process id is added, so no two
/// share one.
constexpr uid_t kFirstJailId = 0x7000'0000;
constexpr std::chrono::milliseconds kPatienceWithEnd{500};
constexpr const char* kBootArguments =
    "console=ttyS0 quiet reboot=k panic=-1 pci=off i8042.noaux i8042.nomux i8042.nopnp i8042.dumbkbd "
    "swiotlb=noforce";

std::vector<std::pair<std::string, Json>> requests_for(const Tuning& tuning) {
  return {
      {"/machine-config", {{"vcpu_count", tuning.vm_vcpus}, {"mem_size_mib", tuning.vm_mem_mb}}},
      {"/boot-source",
       {{"kernel_image_path", kKernelFile}, {"initrd_path", kInitramfsFile}, {"boot_args", kBootArguments}}},
      {"/drives/root",
       {{"drive_id", "root"}, {"path_on_host", kRootFile}, {"is_root_device", true}, {"is_read_only", true}}},
      {"/vsock", {{"guest_cid", 3}, {"uds_path", kVsock}}},
      {"/actions", {{"action_type", "InstanceStart"}}}};
}

Fd new_socket() { return Fd{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)}; }

class MicroVm final : public machines::Machine {
 public:
  MicroVm(WorkFolder folder, const Parts& parts, const Policy& policy)
      : folder_{std::move(folder)},
        id_{new_uuid()},
        jail_id_{parts.jailer.empty() ? 0 : kFirstJailId + static_cast<uid_t>(getpid())},
        home_{jail_id_ == 0 ? folder_.path()
                            : concat(folder_.path(), "/", file_name(parts.firecracker), "/", id_, "/root")},
        tuning_{policy.tuning} {}

  int link() const override { return link_.get(); }
  void tend() override { monitor_->listen(); }
  std::string last_words() override {
    // A link breaks a moment before the console says why.
    pollfd link{link_.get(), POLLRDHUP, 0};
    const bool is_ending = poll(&link, 1, 0) > 0;
    for (const auto end = net::in(kPatienceWithEnd); is_ending && Clock::now() < end && monitor_->listen();)
      usleep(1000);
    return monitor_->last_words();
  }

  Result<> start(const Parts& parts, const std::function<bool()>& is_cancelled) {
    BW_CHECK(furnish(parts.image));
    BW_TRY(const Fd listener, listen_for_agent());
    BW_TRY(monitor_, Monitor::start({command_line(parts), home_, folder_.path(), jail_id_ != 0}));
    deadline_ = Clock::now() + std::chrono::microseconds{tuning_.vm_boot_timeout_micros};
    Result<> booted = configure(is_cancelled);
    while (booted && !link_) {
      booted = wait(listener.get(), 50, is_cancelled);
      link_ = Fd{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    }
    if (booted) return {};
    // The cause of a cut connection is in what it printed as it ended.
    while (booted.error().error_number() == EPIPE && wait(-1, 50, is_cancelled)) {
    }
    const std::string words = last_words();
    return fail(concat(booted.error().message, words.empty() ? "" : "; ", words));
  }

 private:
  Result<> furnish(const Image& image) {
    BW_CHECK(make_folders(home_));
    BW_TRY(home_fd_, open_file(home_, O_PATH | O_DIRECTORY));
    for (const char* name : {kKernelFile, kRootFile}) {
      const std::string from = join_path(image.folder, name);
      const std::string to = join_path(home_, name);
      if (jail_id_ == 0 ? symlink(from.c_str(), to.c_str()) == 0 : ::link(from.c_str(), to.c_str()) == 0)
        continue;
      if (std::error_code error; !std::filesystem::copy_file(from, to, error))
        return fail(error.value(), "copy", from);
    }
    BW_TRY(const std::string initramfs, make_initramfs(image));
    BW_TRY(const Fd file, open_file(join_path(home_, kInitramfsFile), O_WRONLY | O_CREAT | O_EXCL));
    if (!write_all(file.get(), initramfs)) return fail(errno, "write", "the initramfs");
    return hand_over(kInitramfsFile);
  }

  Result<> hand_over(const std::string& name) const {
    if (jail_id_ == 0 || fchownat(home_fd_.get(), name.c_str(), jail_id_, jail_id_, AT_SYMLINK_NOFOLLOW) == 0)
      return {};
    return fail(
        concat(fail(errno, "make", "the jail").value().message, "; BLASTWALL_JAILER=none does without"));
  }

  /// The state folder's own path may be too long for an address.
  sockaddr_un address_of(std::string_view name) const {
    sockaddr_un address{.sun_family = AF_UNIX};
    concat(path_through_proc(home_fd_).view(), "/", name).copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
  }

  Result<Fd> listen_for_agent() const {
    const std::string name = concat(kVsock, "_", std::to_string(kLinkPort));
    const sockaddr_un address = address_of(name);
    Fd listener = new_socket();
    if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(listener.get(), 1) != 0)
      return fail(errno, "listen in", home_);
    BW_CHECK(hand_over(name));
    return listener;
  }

  Strings command_line(const Parts& parts) const {
    if (jail_id_ == 0) return {parts.firecracker, "--id", id_, "--api-sock", kApiSocket};
    const std::string user = std::to_string(jail_id_);
    return {parts.jailer,   "--id", id_,          "--exec-file", parts.firecracker,
            "--uid",        user,   "--gid",      user,          "--chroot-base-dir",
            folder_.path(), "--",   "--api-sock", kApiSocket};
  }

  /// Until `fd` is readable, or for a moment. It fails if there is no point in waiting longer.
  Result<> wait(int fd, int millis, const std::function<bool()>& is_cancelled) {
    std::array<pollfd, 2> events{{{fd, POLLIN, 0}, {monitor_->console(), POLLIN, 0}}};
    poll(events.data(), events.size(), millis);
    if (!monitor_->listen()) return fail("Firecracker ended before the microVM was up");
    if (is_cancelled()) return fail("the call was cancelled");
    if (events[0].revents != 0 || Clock::now() < deadline_) return {};
    return fail(concat("the microVM didn't boot within ",
                       std::to_string(tuning_.vm_boot_timeout_micros / 1000),
                       " ms; if this host is slow, raise BLASTWALL_VM_BOOT_TIMEOUT_SECONDS"));
  }

  Result<> configure(const std::function<bool()>& is_cancelled) {
    const sockaddr_un address = address_of(kApiSocket);
    Fd connection = new_socket();
    while (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      BW_CHECK(wait(-1, 1, is_cancelled));
    net::SocketStream api{std::move(connection)};
    for (const auto& [path, body] : requests_for(tuning_))
      BW_CHECK(put(api, path, to_line(body), [&] { return wait(-1, 0, is_cancelled); }));
    return {};
  }

  WorkFolder folder_;
  std::string id_;
  uid_t jail_id_;     ///< 0 without the jailer.
  std::string home_;  ///< Firecracker's current folder, or its root.
  Fd home_fd_;
  Tuning tuning_;
  Clock::time_point deadline_;
  Fd link_;
  std::unique_ptr<Monitor> monitor_;
};

}  // namespace

Result<std::unique_ptr<machines::Machine>> boot(const Parts& parts, const machines::Order& order) {
  BW_TRY(WorkFolder folder, WorkFolder::make_in(order.policy.state_dir + "/microvms"));
  auto machine = std::make_unique<MicroVm>(std::move(folder), parts, order.policy);
  BW_CHECK(machine->start(parts, order.is_cancelled));
  return machine;
}

}  // namespace blastwall::firecracker
