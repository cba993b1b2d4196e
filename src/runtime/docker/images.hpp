#pragma once

#include "runtime/docker/api.hpp"
#include "runtime/machines/machine.hpp"

namespace blastwall::docker {

inline constexpr std::string_view kDefaultImage = "python:3.11-slim";
/// The HTTP status of a failure.
inline constexpr int kNotFound = 404;

struct Image {
  std::string id;
  Strings volumes;
};

[[nodiscard]] std::string image_name(const Policy& policy);
/// One that the engine has, and that this host can run.
[[nodiscard]] Result<Image> find_image(const Api& api, const std::string& name);
[[nodiscard]] Result<Image> find_or_pull_image(const Api& api, const machines::Order& order);

}  // namespace blastwall::docker
