#include "runtime/docker/container.hpp"
#include "runtime/docker/whereabouts.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/native/windows_drives.hpp"
#include "runtime/registry.hpp"

namespace blastwall::docker {
namespace {

using enum Capability::State;
using machines::lack;

Result<Api> reach_engine(const Policy& policy) {
  return find_socket(Clues::from_environment(policy.home)).and_then(Api::reach);
}

Capability probe_image(const Api& api, const std::string& name) {
  const Result<Image> image = find_image(api, name);
  if (image) return {"image", enforced, name};
  if (image.error().http_status() != kNotFound) return lack("image", image.error());
  return {"image", weakened, concat(name, " isn't here yet; the first call pulls it")};
}

class DockerBackend final : public machines::Backend {
 public:
  machines::Traits traits(const Policy& /*policy*/) const override { return {RuntimeName::docker}; }

  Result<std::unique_ptr<machines::Machine>> start(const machines::Order& order) const override {
    BW_CHECK(native::check_reads_of_windows_drives(order.policy, /*has_namespaces=*/true));
    BW_TRY(const Api api, reach_engine(order.policy));
    BW_TRY(const Facts facts, Facts::of(api));
    for (const Capability& capability : facts.capabilities(order.policy)) {
      if (capability.state == missing) return fail(concat(capability.detail, "; ", capability.remedy));
    }
    return start_container(api, facts, order);
  }

  std::vector<Capability> probe(const Policy& policy) const override {
    const Result<Api> api = reach_engine(policy);
    const Result<Facts> facts = api.and_then(Facts::of);
    if (!facts) return {lack("engine", facts.error())};
    std::vector<Capability> found{
        {"engine", enforced,
         concat(facts->is_rootless ? "rootless " : "", facts->is_podman ? "Podman " : "Docker ",
                facts->version, ", API ", api->version(), ", at ", shown(api->socket()))},
        probe_image(*api, image_name(policy))};
    std::ranges::move(facts->capabilities(policy), std::back_inserter(found));
    return found;
  }
};

}  // namespace

const Runtime& runtime() {
  static const DockerBackend backend;
  static const machines::MachineRuntime instance{backend};
  return instance;
}

}  // namespace blastwall::docker
