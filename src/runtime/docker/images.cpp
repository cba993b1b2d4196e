#include "runtime/docker/images.hpp"

#include <map>

#include "base/clock.hpp"
#include "base/path.hpp"

namespace blastwall::docker {
namespace {

#ifdef __x86_64__
constexpr std::string_view kPlatform = "linux/amd64";
#else
constexpr std::string_view kPlatform = "linux/arm64";
#endif
constexpr std::size_t kLongestName = 512;
constexpr std::size_t kMostLayers = 256;
constexpr std::chrono::seconds kPatienceWithRegistry{300};
constexpr std::chrono::seconds kPauseBetweenReports{2};

/// The engine judges the rest. This keeps the name from leading to another path of the API.
bool is_image_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return in_url({&c, 1}).size() == 1 || contains(std::string_view{"@[]"}, c);
  };
  return name.size() <= kLongestName && std::ranges::all_of(name, is_allowed) &&
         normalize_path(concat("/", name)) == concat("/", name);
}

/// With no tag, an engine would pull every one.
std::string pull_query(std::string_view name) {
  std::string_view version = "latest";
  const std::size_t digest = name.find('@');
  std::string_view repository = name.substr(0, digest);
  if (const std::size_t colon = repository.find(':', repository.rfind('/') + 1);
      colon != std::string_view::npos) {
    version = repository.substr(colon + 1);
    repository = repository.substr(0, colon);
  }
  if (digest != std::string_view::npos) version = name.substr(digest + 1);
  return concat("fromImage=", in_url(repository), "&tag=", in_url(version));
}

class Progress {
 public:
  explicit Progress(const machines::Order& order) : order_{order} {}

  Result<> hear(std::string_view line) {
    const Json event = parse_json(line).value_or(Json{});
    for (const Json* error : {&member_at(event, "errorDetail", "message"), &member_at(event, "error")}) {
      if (!text_at(*error).empty()) return fail(shown(text_at(*error)));
    }
    const std::string status = text_at(event, "status");
    const bool is_done = is_one_of(status, {"Download complete", "Already exists", "Pull complete"});
    if ((is_done || is_one_of(status, {"Pulling fs layer", "Downloading"})) && layers_.size() < kMostLayers) {
      Layer& layer = layers_[shorten(text_at(event, "id"), 80)];
      layer.is_done = is_done;
      layer.size = std::max(layer.size, number_of(member_at(event, "progressDetail", "total")));
      layer.bytes = is_done ? layer.size : number_of(member_at(event, "progressDetail", "current"));
    }
    if (Clock::now() >= next_report_) report("pulling");
    return {};
  }

  void report(std::string_view verb) {
    std::uint64_t bytes = 0;
    std::size_t done = 0;
    for (const auto& [id, layer] : layers_) {
      bytes += layer.bytes;
      done += layer.is_done ? 1 : 0;
    }
    order_.tell(concat(verb, " ", image_name(order_.policy), ": ", std::to_string(done), " of ",
                       std::to_string(layers_.size()), " layers, ", std::to_string(bytes / kMillion), " MB"));
    next_report_ = Clock::now() + kPauseBetweenReports;
  }

 private:
  struct Layer {
    std::uint64_t bytes = 0;
    std::uint64_t size = 0;
    bool is_done = false;
  };
  const machines::Order& order_;
  std::map<std::string, Layer> layers_;
  Clock::time_point next_report_ = Clock::now() + kPauseBetweenReports;
};

}  // namespace

std::string image_name(const Policy& policy) {
  return policy.image.empty() ? std::string{kDefaultImage} : policy.image;
}

Result<Image> find_image(const Api& api, const std::string& name) {
  if (!is_image_name(name))
    return fail(concat("'", shown(name), "' isn't an image's name; give [REGISTRY/]NAME[:TAG][@DIGEST]"));
  BW_TRY(const Json found,
         api.ask({.path = concat("/images/", in_url(name), "/json")}, concat("find the image ", name)));
  const std::string platform = concat(text_at(found, "Os"), "/", text_at(found, "Architecture"));
  if (platform != kPlatform) {
    return fail(concat("the image ", name, " is for ", shown(platform), ", and this host is ", kPlatform,
                       "; run `docker pull --platform ", kPlatform, " ", name,
                       "`, or choose another --image"));
  }
  Image image{text_at(found, "Id")};
  for (const auto& volume : member_at(found, "Config", "Volumes").items())
    image.volumes.push_back(normalize_path("/" + volume.key()));
  return image;
}

Result<Image> find_or_pull_image(const Api& api, const machines::Order& order) {
  const std::string name = image_name(order.policy);
  if (Result<Image> image = find_image(api, name); image || image.error().http_status() != kNotFound)
    return image;
  order.tell(concat("pulling ", name));
  Progress progress{order};
  const Result<Json> pulled = api.ask({.method = "POST",
                                       .path = "/images/create?" + pull_query(name),
                                       .patience = kPatienceWithRegistry,
                                       .is_cancelled = order.is_cancelled,
                                       .on_line = [&](std::string_view line) { return progress.hear(line); }},
                                      concat("pull the image ", name));
  if (!pulled) {
    return fail(concat(pulled.error().message,
                       "; check --image, or run `docker pull` yourself, which can use your login"));
  }
  progress.report("pulled");
  return find_image(api, name);
}

}  // namespace blastwall::docker
