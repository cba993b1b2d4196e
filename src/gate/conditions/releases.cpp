// Publishing a package, an image or a release, and withdrawing one.

#include <array>

#include "gate/conditions.hpp"
#include "gate/phrase.hpp"
#include "gate/verbs.hpp"

namespace blastwall::condition {
namespace {

// Where the verb is not `publish`, or the program's other words mean nothing remote.
constexpr auto kReleases = std::to_array<Phrase>({
    "npm|pnpm|yarn|bun|deno|lerna|nx publish|unpublish|deprecate",
    "yarn npm publish",
    "yarn workspace|workspaces ... publish",
    "nx release publish",
    "npm dist-tag add|rm",
    "npm|pnpm|yarn|bun run|run-script publish",
    "/semantic-release|release-it !-d|version|changelog|generate-config",
    "twine|conan|anaconda|cabal|stack|luarocks|devpi|hf|huggingface-cli upload",
    "python* twine|poetry|flit|hatch upload|publish",
    "python* setup.py +upload",
    "poetry|uv|flit|hatch|pdm|rye|maturin publish|upload",
    "cargo publish|yank !-n",
    "gem push|yank",
    "rake release",
    "mvn|mvnw +deploy|deploy:*|*:deploy|*:deploy-file|release:perform",
    "dotnet nuget push|delete",
    "nuget|choco push|delete",
    "dart|flutter pub publish !-n",
    "mix hex.publish|hex.retire",
    "pod trunk push|delete",
    "goreleaser release !--snapshot",
    "mkdocs gh-deploy",
    "make|just|task +publish !-n|--just-print",
    "gh|glab release create|upload",
    "gh release edit +--draft=false",
});

constexpr auto kImagePushes = std::to_array<Phrase>({
    "docker|podman|nerdctl|buildah|helm|oras|crane|ollama|buf|docker-compose push",
    "docker|podman image|manifest|compose push",
    "docker ... build|bake --push",
});

/// `publish` as the first subcommand, or after what is published. After a topic it sends one message.
bool says_publish(const Command& command) {
  if (!command.has_argument("publish unpublish yank") || works_locally(command) || command.runs().is_local ||
      command.is("redis-cli valkey-cli nats rabbitmqadmin mqtt* mosquitto* ntfy") || only_rehearses(command))
    return false;
  const auto words = subcommands_of(command);
  const bool names_product =
      words.size() > 1 &&
      is_listed(words[0], "package* pkg module* extension* plugin* collection* chart* crate* registry");
  return !words.empty() && has_entry("publish unpublish yank", words[names_product ? 1 : 0]);
}

/// Plugins name these tasks for where they publish, so all count but those for this machine.
bool runs_publishing_task(const Command& command) {
  if (!command.is("gradle gradlew sbt") || only_rehearses(command) || command.has_flag("m")) return false;
  return std::ranges::any_of(
      command.operands("-x --exclude-task --task --tests -p"), [](std::string_view task) {
        task.remove_prefix(task.find_last_of(":/+") + 1);
        return is_listed(task, "publish* closeAndRelease* sonatype*Release ci-release") &&
               !is_listed(task, "*Local* publishM2 publishing* publisher*");
      });
}

}  // namespace

bool releases(const Command& command, const Scene& /*scene*/) {
  if (says_any(command, kImagePushes))
    return !command.has_argument("localhost:* 127.0.0.1:* oci://localhost:*");
  return says_any(command, kReleases) || says_publish(command) || runs_publishing_task(command);
}

}  // namespace blastwall::condition
