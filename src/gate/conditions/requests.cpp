// Requests and statements that delete, whichever client carries them.

#include "base/escaping.hpp"
#include "gate/code_text.hpp"
#include "gate/conditions.hpp"
#include "gate/deleting_requests.hpp"
#include "gate/harm.hpp"
#include "gate/statements.hpp"
#include "gate/verbs.hpp"
#include "inspect/names.hpp"
#include "inspect/shell/known_input.hpp"

namespace blastwall::condition {
namespace {

constexpr WordList kHttpie = "http https xh xhs httpie curlie";
constexpr WordList kOtherHttpClients = "curl wget wget2 grpcurl awscurl Invoke-RestMethod Invoke-WebRequest";
constexpr WordList kBodyOptions =
    "-d --data* --json -F --form -f --field --raw-field --post-data --body* -Body";
// Their values are read by people, or looked for.
constexpr WordList kProseOptions =
    "-m --message --title -t --body -b --description --comment --notes --text --subject --search --filter* "
    "--grep --pattern --name --prompt";
// These take lines of commands, where other programs take data.
constexpr WordList kLineClients =
    "*cli *Cli.sh *-shell *shell.sh *ctl nsupdate knsupdate sftp ftp lftp smbclient nc ncat netcat socat "
    "telnet "
    "hbase aql";

/// In capitals. Empty if no option names one.
std::string method_of(const Command& command) {
  std::string method;
  std::string_view previous;
  for (const Word& word : command.runs().args) {
    const std::string_view text = word.text;
    const bool is_short = text.starts_with('-') && !text.starts_with("--");
    const bool follows_short =
        previous.starts_with('-') && !previous.starts_with("--") && previous.ends_with('X');
    if (follows_short || has_entry("--request --method --http-method -Method", previous) ||
        (previous == "-m" && command.has_argument("rest api"))) {
      method = uppercase(text);
    } else if (is_listed(text, "--request=* --method=* --http-method=*")) {
      method = uppercase(text.substr(text.find('=') + 1));
    } else if (is_short && contains(text, 'X')) {
      method = uppercase(text.substr(text.find('X') + 1));
    }
    previous = text;
  }
  if (!command.is(kHttpie) && !command.has_argument("api")) return method;
  for (const std::string_view operand : command.operands()) {
    if (method.empty() &&
        has_entry("GET POST PUT PATCH DELETE PURGE BAN", command.is(kHttpie) ? uppercase(operand) : operand))
      method = uppercase(operand);
  }
  return method;
}

/// Which word is a URL, a header or a body differs by client, so each is read as all that it could be.
Strings operations_sent_by(const Command& command, bool posts) {
  Strings found;
  std::string_view previous;
  for (const Word& word : command.runs().args) {
    std::string_view option = std::exchange(previous, word.text);
    std::string_view text = word.text;
    if (const std::size_t equals = text.find('='); text.starts_with("--") && equals != kNowhere) {
      option = text.substr(0, equals);
      text.remove_prefix(equals + 1);
    }
    WebRequest request{.posts = posts};
    if (has_entry("-H --header", option)) {
      request.fields.emplace_back(text);
    } else if (has_entry("-o --output -T --upload-file -q --jq", option)) {
      continue;
    } else if (text.find("://") < text.find_first_of(" {=") || text.find('/') < text.find_first_of(" {=<@")) {
      request.target = text;
    } else {
      request.body = text;
      request.posts |= is_listed(option, kBodyOptions);
      if (command.is("grpcurl") && !contains(text, ' ')) request.target = text;
    }
    std::ranges::move(operations_in(request), std::back_inserter(found));
  }
  return found;
}

bool talks_to_remote(const Command& command) {
  const auto hosts = command.values("-h --host -S");
  if (!hosts.empty()) return !is_listed(hosts[0], "localhost* 127.0.0.1* /* .");
  if (command.has_argument("*localhost* *127.0.0.1*")) return false;
  return names_server(command) || is_service_client(command);
}

}  // namespace

bool requests_deletion(const Command& command, const Scene& /*scene*/) {
  const std::string method = method_of(command);
  if (has_entry("DELETE PURGE BAN", method)) return true;
  if (command.is("grpcurl") && command.has_argument("describe list")) return false;
  if (!command.is(kHttpie) && !command.is(kOtherHttpClients) && !command.has_argument("api rest")) {
    // A client may take a batch of changes, as JSON or in a short form.
    return std::ranges::any_of(command.runs().args, [](const Word& word) {
      return word.text.find("Action") != kNowhere || word.text.find("DeleteRequest") != kNowhere
                 ? holds_any(replace_all(word.text, " ", ""),
                             R"("Action":"DELETE" Action=DELETE "DeleteRequest":)")
                 : false;
    });
  }
  const bool has_body =
      command.has_option(kBodyOptions) || command.is("grpcurl") ||
      (command.is(kHttpie) && std::ranges::any_of(command.operands(), [](std::string_view item) {
         return item.find('=') < item.find_first_of("/?");
       }));
  const bool posts =
      method.empty() ? has_body && !command.has_option("-G --get") : has_entry("POST PUT PATCH", method);
  // An application's own `/reset` or `/disable` is tried on this machine all the time.
  const Harm least = command.has_argument("*localhost* *127.0.0.1*") ? Harm::removes : Harm::disrupts;
  return std::ranges::any_of(operations_sent_by(command, posts), [&](const std::string& name) {
    return harm_of(name) >= (posts ? least : Harm::destroys) || harms_its_object(name, "");
  });
}

bool sends_destroying_statement(const Command& command, const Scene& /*scene*/) {
  if (command.is("gh glab")) return false;
  const bool is_remote = talks_to_remote(command);
  std::string_view previous;
  for (const Word& word : command.runs().args) {
    std::string_view option = std::exchange(previous, word.text);
    std::string_view text = word.text;
    const bool is_input = text.starts_with(kInputOption);
    if (const std::size_t equals = text.find('='); equals < text.find_first_of(" (")) {
      option = text.substr(0, equals);
      text.remove_prefix(equals + 1);
    }
    if (is_listed(option, kProseOptions)) continue;
    if (has_destroying_statement(text, is_remote)) return true;
    const bool is_script = is_input || has_entry("-e -c -Q --quote --eval --execute", option);
    if (is_script && (command.is(kLineClients) || (!is_input && command.is("curl") && option != "-c")) &&
        has_destroying_line(text))
      return true;
  }
  return false;
}

}  // namespace blastwall::condition
