#include "gate/verbs.hpp"

#include <utility>

#include "gate/harm.hpp"
#include "inspect/names.hpp"

namespace blastwall {
namespace {

constexpr WordList kLocalPrograms =
    // The shell's own, and what runs another command: that one is judged by itself.
    "echo printf cd export unset set test [ [[ read alias type which whereis whatis man info help tldr "
    "apropos "
    "command builtin eval exec source . trap local declare return exit true false : sleep wait kill pkill "
    "pgrep "
    "killall history complete compgen hash sh bash zsh dash ksh fish env sudo doas su time timeout nohup "
    "nice "
    "hyperfine watch xargs parallel strace ltrace gdb lldb valgrind tmux screen flock stdbuf ssh autossh "
    "mosh sshpass "
    // Files and text.
    "ls cat tac head tail less more grep egrep fgrep zgrep rg ag ack fd find locate sed awk gawk tr cut sort "
    "uniq "
    "wc diff cmp comm patch tee touch mkdir rmdir rm mv cp ln chmod chown chgrp stat file du df tree tar zip "
    "unzip "
    "7z gzip ar truncate shred basename dirname realpath readlink rename install jq yq xmlstarlet bat vi vim "
    "nvim "
    "nano emacs code open xdg-open fdupes jdupes trash* convert magick ffmpeg exiftool pandoc openssl gpg* "
    "keytool "
    "ssh-add ssh-keygen strip objcopy logger notify-send say sqlite* duckdb litecli "
    "ast-grep semgrep ugrep rga fdfind batcat sd comby fzf codespell gopls sqlfluff nl xxd paste pushd stow "
    "xcodebuild swiftlint pio platformio west idf.py scons buck buck2 pants lein rebar3 dune nimble "
    "purgecss conda-build pbcopy xclip xsel wl-copy llm aider column fold fmt rev tput envsubst base64 "
    "md5sum sha*sum "
    "ava tap ginkgo pest behave robot bats cucumber* vue-cli-service cordova opencode "
    // They take a name, and only look.
    "ping dig host nslookup whois traceroute mtr stern kubectx kubens "
    // Version control, whose remotes have rules of their own.
    "git git-* hg jj bzr svn pre-commit dvc quilt stg gt "
    // Languages, builds, tests and packages.
    "python* pypy* ipython node nodejs deno bun tsx ts-node ruby perl php java lua Rscript julia go cargo "
    "rustc "
    "rustup gcc g++ cc clang* make gmake cmake ctest ninja meson bazel* just task mvn mvnw gradle gradlew "
    "sbt ant "
    "dotnet swift dart flutter mix stack cabal opam zig pytest py.test tox nox unittest coverage jest vitest "
    "mocha "
    "playwright cypress rspec phpunit ruff mypy pylint flake8 black eslint prettier tsc npm npx pnpm yarn "
    "corepack "
    "bunx pip pip2* pip3* pipx pipenv uv uvx poetry pdm hatch rye pixi conda mamba micromamba gem bundle "
    "composer "
    "pod conan vcpkg luarocks cpan* nvm fnm volta pyenv rbenv rvm asdf mise sdk ghcup jupyter* rails rake "
    "django-admin manage.py ng nx turbo lerna hugo ollama claude codex gemini blastwall direnv pm2 "
    "supervisorctl "
    // This machine's system, which has tripwires of its own.
    "apt apt-* aptitude add-apt-repository dpkg* yum dnf rpm zypper pacman apk brew port snap flatpak nix* "
    "guix "
    "winget choco scoop update-* systemctl journalctl service launchctl loginctl sysctl ip ifconfig route "
    "arp tc "
    "iptables* ip6tables nft ufw nmcli resolvectl brctl bluetoothctl pactl defaults gsettings dconf crontab "
    "at "
    "modprobe mount umount losetup parted ccache sccache adb xcrun kind k3d minikube colima limactl vagrant";

// Each speaks only to a service, or to a store of backups, so its weaker verbs need no other sign of one.
constexpr WordList kServiceClients =
    "aws aws2 az gcloud gsutil bq oci aliyun ibmcloud openstack doctl hcloud scw kubectl oc helm flux argocd "
    "velero terraform tofu terragrunt pulumi cdk cdktf sst serverless sls heroku fly flyctl vercel now "
    "netlify "
    "wrangler railway kamal firebase supabase amplify eb cf azd vault bao consul nomad mc rclone azcopy "
    "restic "
    "borg deck splunk snow snowsql databricks";

// These are nouns too, as in `label delete`.
constexpr WordList kVerbsOrNouns =
    "logs label comment plan query view check restore preview patch watch build deploy";

// Each is a verb that harms nothing in one program, and a noun in another, as in `state rm`.
constexpr WordList kMayBeVerbs =
    "history report trace log events manifests output export import state stats stat size tree du dump pull "
    "run "
    "connect shell ssh console dev browse next consume subscribe sub peek receive follow fetch lookup render "
    "top url unpause trigger";

// These take no value, so what follows one is a subcommand.
constexpr WordList kValuelessOptions =
    "--no-* --quiet --verbose --debug --force --yes --silent --json --insecure --tls --recursive --all "
    "--auto-approve --confirm --non-interactive -q -y";

bool is_option(std::string_view word) { return word.size() > 1 && word.starts_with('-'); }

/// Empty if a subcommand follows the option.
std::string_view option_with_value(std::string_view option) {
  return is_listed(option, kValuelessOptions) || has_entry("--action --operation", option) ? "" : option;
}

/// Not a file, an address, a sentence or an assignment. A method such as `chat.delete` is one.
bool could_be_subcommand(std::string_view word) {
  constexpr std::size_t kLongest = 80;
  if (word.size() > kLongest || word.find_first_of("/=@* \n") != kNowhere || contains(word, kUnknownPart))
    return false;
  // A number counts things, as in `purge-1`.
  const std::size_t last = word.find_last_not_of("0123456789");
  if (last != kNowhere && last + 1 < word.size() && (word[last] == '-' || word[last] == '_')) return false;
  const std::size_t dot = word.rfind('.');
  return dot == kNowhere || (dot > 0 && harm_of(snake_case(word.substr(dot + 1))) >= Harm::removes);
}

/// Whether a verb that reads or makes ends the subcommands, since what follows it is a name.
bool ends_subcommands(const Command& command, std::string_view name, std::size_t operands,
                      std::span<const Word> rest) {
  if (!is_harmless_verb(name.substr(0, name.find('_')))) return false;
  // These two have their verbs in fixed places.
  if (command.is("aws aws2")) return operands > 1;
  if (command.is("az")) return rest.empty() || is_option(rest[0].text);
  if (contains(name, '_')) return operands > 1 || is_listed(name, "get_* list_* describe_* show_* create_*");
  return !has_entry(kVerbsOrNouns, name) || rest.size() < 2 ||
         !has_entry("delete destroy purge rm remove", rest[0].text);
}

/// As in `apps:info` and `bucket-describe`, where the verb comes last.
bool ends_with_reading_verb(std::string_view text) {
  const std::size_t mark = text.find_last_of(":-");
  if (mark == kNowhere) return false;
  const std::string_view verb = text.substr(mark + 1);
  return text[mark] == ':' ? is_harmless_verb(verb) || has_entry(kMayBeVerbs, verb)
                           : has_entry("get show describe inspect", verb);
}

/// Whether a word is the name of a thing, such as `purge-worker`, whatever verb it holds. A verb would have
/// an object after it.
bool is_things_name(const Command& command, std::string_view name, const Strings& before,
                    std::span<const Word> rest) {
  if (before.empty() || command.is("aws aws2 az") || has_listed_word(name, "all everything")) return false;
  // Its first word is its only verb.
  if (command.is("rclone")) return before[0] != "backend";
  const bool follows_verb = has_entry(kMayBeVerbs, before.back());
  if (!contains(name, '_'))
    return follows_verb && rest.empty() && !has_entry("purge prune clear flush", name);
  if (follows_verb) return rest.empty() || (is_option(rest[0].text) && !names_resource(name));
  return rest.empty() && before.size() > 1 && !names_resource(before.back()) &&
         (names_resource(before[before.size() - 2]) || has_entry(kMayBeVerbs, before[before.size() - 2]));
}

}  // namespace

bool is_service_client(const Command& command) {
  const std::string_view program = command.runs().program;
  return has_entry(kServiceClients, program.substr(0, program.find('@')));
}

bool works_locally(const Command& command) { return command.is(kLocalPrograms); }

bool is_remote_place(std::string_view word) {
  const std::size_t colon = word.find(':');
  return colon != kNowhere && colon > 0 && colon < word.find_first_of("/ =") && !word.starts_with('-') &&
         !word.starts_with("file:");
}

bool names_server(const Command& command) {
  return command.has_option(
             "--*server --*servers --host --hostname --url --uri --*-url --endpoint --zookeeper --broker* "
             "--cluster --nodes --*-uri --region --remote --linked --prod --production") ||
         std::ranges::any_of(command.runs().args, [](const Word& word) {
           return word.text.find("://") != kNowhere && !is_listed(word.text, "*file://* *sqlite:*");
         });
}

bool only_rehearses(const Command& command) {
  const std::vector<Word>& args = command.runs().args;
  if (args.empty()) return false;
  // To others, `-n` is a namespace or means that nobody is asked.
  if (command.is("rsync rclone restic borg gsutil s3cmd zfs git hg make") && command.has_flag("n"))
    return true;
  // With a value, `-h` is a host.
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool has_value = i + 1 < args.size() && !is_option(args[i + 1].text);
    if (args[i].text == "-h" && !has_value) return true;
  }
  return command.is_dry_run() ||
         command.has_option(
             "--dry --dry_run --noop --no-op --preview --preview-only --simulate --pretend --whatif -WhatIf "
             "-dry-run --fake --check --syntax-check --no-act --list-only") ||
         (command.is("aws aws2") && args.back().text == "help" && command.operands().size() <= 3);
}

std::vector<std::string> subcommands_of(const Command& command) {
  constexpr std::size_t kMost = 6;
  std::vector<std::string> found;
  std::string_view option;
  std::size_t operands = 0;
  for (std::span<const Word> rest = command.runs().args; !rest.empty();) {
    std::string_view text = rest.front().text;
    rest = rest.subspan(1);
    if (text == "--" || operands == kMost) break;
    if (const std::size_t equals = text.find('='); is_option(text) && equals != kNowhere) {
      option = {};
      if (!has_entry("--action --operation", text.substr(0, equals))) continue;
      text.remove_prefix(equals + 1);
    } else if (is_option(text)) {
      option = option_with_value(text);
      continue;
    }
    const bool is_message = has_entry("-m --message", option);
    const bool may_be_value = !std::exchange(option, {}).empty();
    if (!may_be_value) ++operands;
    if (!could_be_subcommand(text)) continue;
    std::string name = snake_case(text);
    // Before the first subcommand, an option may be a switch: `gsutil -m rm`. A name has more words than a
    // verb.
    if (may_be_value && (operands > 0 || contains(name, '_') || (is_message && rest.empty()))) continue;
    if (is_things_name(command, name, found, rest)) break;
    if (ends_subcommands(command, name, operands, rest) || ends_with_reading_verb(text)) {
      found.push_back(std::move(name));
      break;
    }
    if (!may_be_value || harm_of(name) >= Harm::removes) found.push_back(std::move(name));
  }
  return found;
}

}  // namespace blastwall
