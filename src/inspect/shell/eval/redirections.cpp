// What redirections touch, and where they send a command's streams.

#include "inspect/shell/eval/expander.hpp"

namespace blastwall::shell {
namespace {

/// Bash itself opens a socket for /dev/tcp/HOST/PORT.
std::optional<Connects> socket_for(std::string_view path) {
  if (!path.starts_with("/dev/tcp/") && !path.starts_with("/dev/udp/")) return std::nullopt;
  const std::string_view via = path.substr(0, path.find('/', std::size("/dev/")));
  const std::string_view address = path.substr(via.size() + 1);
  std::string_view host = address.substr(0, address.find('/'));
  const int port = to_number(address.substr(std::min(host.size() + 1, address.size()))).value_or(0);
  if (host.ends_with('.')) host.remove_suffix(1);
  return Connects{lowercase(host), port, std::string{via}};
}

/// `2`, `2-` or `-`. After `>&`, an unknown word is nearly always one too.
bool names_a_descriptor(std::string_view target) {
  if (target.ends_with('-')) target.remove_suffix(1);
  return target.empty() || target == kUnknownText || to_number(target);
}

bool replaces_input(const Redirection& redirection) {
  return redirection.operation[0] == '<' && is_one_of(redirection.descriptor, {"", "0"});
}

bool replaces_output(const Redirection& redirection) {
  return redirection.operation[0] != '<' && is_one_of(redirection.descriptor, {"", "1"});
}

}  // namespace

void Evaluator::redirect(const Command& command, Redirected& redirected) {
  for (const Redirection& redirection : command.redirections) {
    const Places::At here{places_, redirection.source};
    if (replaces_input(redirection)) redirected.streams.input = nullptr;
    if (replaces_output(redirection)) {
      redirected.streams = {.input = redirected.streams.input, .reads_file = redirected.streams.reads_file};
    }
    if (redirection.operation.starts_with("<<")) {
      Word text = Expander::value(*this, redirection.document ? *redirection.document : redirection.target);
      if (!replaces_input(redirection)) continue;
      redirected.input = std::move(text.text);
      if (!redirection.document) redirected.input += '\n';
      redirected.streams.input = &redirected.input;
      continue;
    }
    std::vector<Word> targets;
    Expander::fields(*this, redirection.target, targets);
    for (const Word& target : targets) {
      if (redirection.operation.ends_with('&') && names_a_descriptor(target.text)) continue;
      if (auto socket = socket_for(target.text)) {
        // A bare `>/dev/tcp/host/port`, or one after `echo`, only probes the port.
        socket->sends =
            has(redirection.operation, '>') && (command.words.size() > 1 || redirected.streams.has_input());
        emit(std::move(*socket));
      } else {
        redirect_file(redirection, target, redirected);
      }
    }
  }
}

void Evaluator::redirect_file(const Redirection& redirection, const Word& target, Redirected& redirected) {
  const Word path = absolute(target);
  const std::string* content = files_.find(path);
  if (content && replaces_input(redirection)) {
    budget_.allocate(content->size());
    redirected.input = *content;
    redirected.streams.input = &redirected.input;
  }
  if (replaces_input(redirection)) redirected.streams.reads_file = target.text != "/dev/null";
  if (replaces_output(redirection)) redirected.streams.discards_output = target.text == "/dev/null";
  if (replaces_output(redirection) && !target.text.starts_with("/dev/")) {
    redirected.output = redirection.operation.ends_with(">>") ? files_.take(path) : "";
    redirected.output_file = path;
    redirected.streams.output = &redirected.output;
  }
  if (redirection.operation[0] == '<') touch(target, Access::read);
  if (has(redirection.operation, '>')) touch(target, Access::write);
}

}  // namespace blastwall::shell
