#include "runtime/docker/container.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <ctime>
#include <thread>

#include "net/stream.hpp"

namespace blastwall::docker {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatienceWithAgent = 30s;
constexpr auto kPatienceWithRemoval = 30s;
constexpr std::size_t kLongestLastWords = 8192;
/// Longer than any start takes.
constexpr std::uint64_t kSecondsUntilStale = 600;

std::string path_of(const std::string& name) { return "/containers/" + in_url(name); }
std::uint64_t seconds_now() { return static_cast<std::uint64_t>(std::time(nullptr)); }

/// The engine may be removing it already, and then refuses.
void remove_container(const Api& api, const std::string& name) {
  for (const auto deadline = net::in(kPatienceWithRemoval); Clock::now() < deadline;) {
    const auto reply = api.send(
        {.method = "DELETE", .path = path_of(name) + "?force=1&v=1", .patience = kPatienceWithRemoval});
    if (!reply || (reply->head.status != 409 && reply->head.status != 500)) return;
    std::this_thread::sleep_for(10ms);
  }
}

/// A container removes itself only once it has run. This is for a machine daemon that was killed before that.
void sweep(const Api& api, const std::string& state_dir) {
  ContainerFolder::sweep(state_dir, [&](const std::string& name) { remove_container(api, name); });
  const Json filters{{"label", Strings{kRunLabel}}, {"status", Strings{"created"}}};
  const auto listed = api.ask({.path = "/containers/json?all=1&filters=" + in_url(to_line(filters))}, "");
  for (const Json& container : listed.value_or(Json{})) {
    if (member_at(container, "State") == "created" && member_at(container, "Labels", kRunLabel).is_string() &&
        number_of(member_at(container, "Created")) + kSecondsUntilStale < seconds_now())
      remove_container(api, text_at(container, "Id"));
  }
}

/// The text of an attached stream: after the head come frames, each with 8 bytes that end in its length.
std::string unframed(std::string_view stream) {
  constexpr std::size_t kHeader = 8;
  const std::size_t head_end = stream.find("\r\n\r\n");
  stream.remove_prefix(head_end == std::string_view::npos ? stream.size() : head_end + 4);
  std::string text;
  while (stream.size() > kHeader) {
    std::size_t size = 0;
    for (const char byte : stream.substr(4, 4)) size = size << 8U | static_cast<unsigned char>(byte);
    text += stream.substr(kHeader, size);
    stream.remove_prefix(std::min(stream.size(), kHeader + size));
  }
  return text;
}

class Container final : public machines::Machine {
 public:
  Container(Api api, std::unique_ptr<ContainerFolder> container_folder)
      : api_{std::move(api)}, container_folder_{std::move(container_folder)} {}
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container() override {
    link_.reset();
    if (may_exist_) remove_container(api_, container_folder_->name());
  }

  const ContainerFolder& container_folder() const { return *container_folder_; }
  int link() const override { return link_.get(); }

  std::string last_words() override {
    if (!hear(net::in(1s))) return {};
    const std::string words = shown(unframed(heard_));
    return words.empty() ? "the container was stopped, by the engine or for lack of memory" : words;
  }

  /// Podman has no such event.
  bool ran_out_of_memory() override {
    if (api_.is_podman() || !hear(net::in(1s))) return false;
    const Json filters{{"container", Strings{container_folder_->name()}}, {"event", Strings{"oom"}}};
    const auto reply = api_.send({.path = concat("/events?since=1&until=", std::to_string(seconds_now() + 1),
                                                 "&filters=", in_url(to_line(filters))),
                                  .patience = 5s});
    return reply && reply->is_success() && !reply->body.empty();
  }

  /// Never cancelled, since a container could then appear after its removal.
  Result<> create(const ContainerSpec& container_spec) {
    BW_TRY(const Json asked, container_spec.request());
    may_exist_ = true;
    BW_TRY(const Json created,
           api_.ask({"POST", "/containers/create?name=" + container_folder_->name(), to_line(asked)},
                    "create a container"));
    BW_TRY(const Json described, api_.ask({.path = path() + "/json"}, "inspect the container"));
    return container_spec.verify(asked, created, described);
  }

  Result<> start(const Fd& listener, const ContainerSpec& container_spec) {
    BW_TRY(Fd attached, api_.begin({"POST", path() + "/attach?stream=1&stderr=1"}));
    errors_.emplace(std::move(attached));
    if (!net::await({{*errors_, true}}, net::in(kPatienceWithAgent)))
      return fail("the engine doesn't attach to the container; see its log");
    BW_CHECK(api_.ask({"POST", path() + "/start"}, "start the container"));
    BW_CHECK(accept_agent(listener, container_spec.order));
    container_folder_->clear();
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(link_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.uid == container_spec.identity.uid)
      return {};
    return fail(
        concat("the container runs as user ", std::to_string(peer.uid),
               ", so its files wouldn't be yours; use a rootful engine, or a rootless one of your own"));
  }

 private:
  std::string path() const { return path_of(container_folder_->name()); }

  /// Whether the container has ended by then.
  bool hear(net::Deadline deadline) {
    const auto keep = [&](std::string_view part) {
      heard_ += part.substr(0, kLongestLastWords - heard_.size());
      return part.size();
    };
    return errors_ && errors_->take_until(deadline, keep, [] { return false; }) != net::Flow::waiting;
  }

  Result<> accept_agent(const Fd& listener, const machines::Order& order) {
    for (const auto deadline = net::in(kPatienceWithAgent);
         Clock::now() < deadline && !order.is_cancelled();) {
      pollfd event{listener.get(), POLLIN, 0};
      poll(&event, 1, 50);
      link_ = Fd{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (link_) return {};
      if (hear(Clock::now()))
        return fail(concat("the agent in the container ended: ", last_words(), kSharing));
    }
    return fail(concat("the agent in the container didn't connect", kSharing));
  }

  static constexpr const char* kSharing =
      "; the engine must run on this host, and the state folder must allow programs";

  Api api_;
  std::unique_ptr<ContainerFolder> container_folder_;
  Fd link_;
  std::optional<net::SocketStream> errors_;
  std::string heard_;
  bool may_exist_ = false;
};

}  // namespace

Result<std::unique_ptr<machines::Machine>> start_container(const Api& api, const Facts& facts,
                                                           const machines::Order& order) {
  BW_TRY(const Image image, find_or_pull_image(api, order));
  sweep(api, order.policy.state_dir);
  BW_TRY(auto container_folder, ContainerFolder::make(order.policy.state_dir));
  auto container = std::make_unique<Container>(api, std::move(container_folder));
  ContainerSpec container_spec{order, facts, container->container_folder(), Identity::for_order(order, facts),
                               image};
  BW_TRY(container_spec.mounts, plan_mounts(order, {container_spec.container_folder, image.volumes,
                                                    api.socket(), container_spec.identity.uid == geteuid()}));
  BW_TRY(const Fd listener, container_spec.container_folder.listen());
  BW_CHECK(container->create(container_spec));
  BW_CHECK(container->start(listener, container_spec));
  return std::unique_ptr<machines::Machine>{std::move(container)};
}

}  // namespace blastwall::docker
