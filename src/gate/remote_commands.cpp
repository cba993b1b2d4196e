#include "gate/remote_commands.hpp"

#include "base/escaping.hpp"
#include "base/text.hpp"
#include "gate/verbs.hpp"

namespace blastwall {
namespace {

using WordSpan = std::span<const Word>;

constexpr WordList kSshValues = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w";
constexpr WordList kContainerValues =
    "-e --env --env-file -u --user -w --workdir -v --volume --mount --name --network --net -p --publish "
    "--entrypoint --platform -l --label --index --link -c --container -n --namespace -a --app --context";

WordSpan past_options(WordSpan words, WordList with_values) {
  while (!words.empty() && words[0].text.starts_with('-'))
    words = words.subspan(words.size() > 1 && has_entry(with_values, words[0].text) ? 2 : 1);
  return words;
}

/// What follows the name of the host or the container, and the options on both sides of it.
WordSpan past_target(WordSpan words, WordList with_values) {
  words = past_options(words, with_values);
  return words.empty() ? words : past_options(words.subspan(1), with_values);
}

enum class Site {
  here,      ///< This machine, or a container on it.
  platform,  ///< A fresh container beside a live service.
  machine,   ///< One whose files last.
};

RemoteCommand at_site(std::string_view text, Site site) {
  return {std::string{text}, site == Site::machine, site != Site::here};
}

/// SSH joins its words for a shell. The others pass them on as they are.
std::optional<RemoteCommand> command_from(WordSpan words, bool is_joined, Site site) {
  if (words.empty()) return std::nullopt;
  std::string text;
  for (const Word& word : words) {
    text +=
        is_joined || words.size() == 1 ? word.text : concat("'", replace_all(word.text, "'", "'\\''"), "'");
    text += ' ';
  }
  text.pop_back();
  return at_site(text, site);
}

std::optional<RemoteCommand> command_in_option(const Command& command, WordList options, Site site) {
  const auto given = command.values(options);
  if (given.empty()) return std::nullopt;
  std::string_view text = given[0];
  // A list of commands, as JSON or in a short form.
  if (const std::size_t key = text.find("commands"); key < 3) {
    text.remove_prefix(std::min(text.find_first_not_of("\"=:[ ", key + 8), text.size()));
    return at_site(replace_all(replace_all(text.substr(0, text.find_last_not_of("\"]} ") + 1), "\",\"", ";"),
                               "\", \"", ";"),
                   site);
  }
  return at_site(text, site);
}

/// Whether a word names a client that a runner or an image starts.
bool is_client(std::string_view name) {
  const Runs runs{std::string{name}};
  return is_service_client(Command{runs}) || is_listed(name, "prisma *ctl");
}

/// An image such as `amazon/aws-cli` runs the program after which it is named.
std::optional<RemoteCommand> command_in_container(WordSpan words, bool starts_image) {
  const WordSpan rest = past_target(words, kContainerValues);
  if (starts_image && !rest.empty()) {
    std::string_view image = past_options(words, kContainerValues)[0].text;
    image.remove_prefix(image.rfind('/') + 1);
    image = image.substr(0, image.find_first_of(":@-"));
    if (is_client(image) && rest[0].text != image && !has_entry("sh bash", rest[0].text)) {
      std::vector<Word> whole{{std::string{image}, {}}};
      whole.insert(whole.end(), rest.begin(), rest.end());
      return command_from(whole, false, Site::here);
    }
  }
  return command_from(rest, false, Site::here);
}

/// Programs of this machine that start another in a way that no inspector follows.
std::optional<RemoteCommand> command_of_runner(const Command& command) {
  const WordSpan args = command.runs().args;
  if (command.is("yarn pnpm bun")) {
    const WordSpan rest = args.subspan(!args.empty() && has_entry("run x", args[0].text) ? 1 : 0);
    return !rest.empty() && is_client(rest[0].text) ? command_from(rest, false, Site::here) : std::nullopt;
  }
  if (command.is("python*") && args.size() > 2 && args[0].text == "-m" &&
      has_entry("awscli azure.cli", args[1].text))
    return at_site(concat(args[1].text == "awscli" ? "aws " : "az ",
                          command_from(args.subspan(2), false, Site::here)->text),
                   Site::here);
  if (!command.is("mise nix nix-shell")) return std::nullopt;
  if (command.is("nix-shell")) return command_in_option(command, "--run --command", Site::here);
  const auto start =
      std::ranges::find_if(args, [](const Word& word) { return has_entry("-- -c --command", word.text); });
  return start == args.end() ? std::nullopt : command_from({start + 1, args.end()}, false, Site::here);
}

}  // namespace

std::optional<RemoteCommand> remote_command_of(const Command& command) {
  const WordSpan args = command.runs().args;
  if (command.is("ssh autossh mosh rsh"))
    return command_from(past_target(args, kSshValues), true, Site::machine);
  if (command.is("sshpass")) return command_from(past_options(args, "-p -f -d -P"), false, Site::here);
  const bool is_container = command.is(kContainerPrograms);
  if (!is_container && works_locally(command)) return command_of_runner(command);
  if (command.is("pssh parallel-ssh pdsh clush"))
    return command_from(past_options(args, "-h -H -l -p -t -o -e -w -x -g -O -R"), true, Site::machine);
  if (command.is("pwsh powershell")) return command_in_option(command, "-c -Command", Site::here);
  if (command.is("ansible")) return command_in_option(command, "-a --args", Site::machine);
  if (command.has_argument("send-command run-command"))
    return command_in_option(command, "--parameters --scripts --script --command", Site::machine);
  const auto verb = std::ranges::find_if(args, [](const Word& word) {
    return has_entry("exec run ssh rsh execute-command cmd.run exec-env ps:exec run:detached", word.text);
  });
  if (verb == args.end()) return std::nullopt;
  const WordSpan rest{verb + 1, args.end()};
  if (is_container) return command_in_container(rest, verb->text == "run");
  // To other programs, `run` and `exec` can mean anything.
  const bool is_cluster = command.is("kubectl oc nomad");
  const bool keeps_files = !verb->text.starts_with("run") &&
                           (is_cluster || !verb->text.starts_with("exec") || verb->text == "execute-command");
  const Site without_files = is_service_client(command) ? Site::platform : Site::here;
  const Site site = keeps_files ? Site::machine : without_files;
  if (const auto dashes = std::ranges::find(rest, "--", &Word::text); dashes != rest.end())
    return command_from({dashes + 1, rest.end()}, verb->text == "ssh", site);
  if (auto given = command_in_option(command, "--command --ssh-command -C", site)) return given;
  if (is_cluster || has_entry("ssh exec-env", verb->text))
    return command_from(past_target(rest, kContainerValues), verb->text == "ssh", site);
  return site == Site::here ? std::nullopt : command_from(past_options(rest, kContainerValues), false, site);
}

}  // namespace blastwall
