#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "doors/http/server.hpp"
#include "engine/grants.hpp"
#include "policy/settings.hpp"
#include "service/service.hpp"

namespace blastwall::cli {
namespace {

/// The run that was named, or else this workspace's latest, or else the list.
Result<std::string> first_view(const Arguments& arguments, Store& store) {
  if (!arguments.operand.empty()) {
    BW_TRY(const RunRecord run, store.find_run(lowercase(arguments.operand)));
    return "runs/" + run.id;
  }
  const Strings ids = RunLog::runs_here().value_or(Strings{});
  return ids.empty() ? "runs" : "runs/" + ids.back();
}

/// Empty if there is no display.
Strings browser_words() {
  const std::string browsers = variable("BROWSER");
  Strings words;
  for (const std::string_view word : split(std::string_view{browsers}.substr(0, browsers.find(':')), ' ')) {
    if (word != "%s") words.emplace_back(word);
  }
  if (!words.empty() || (variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty())) return words;
  // PATH may start in a project's .venv, where an agent writes.
  return {exists("/usr/bin/xdg-open") ? "/usr/bin/xdg-open" : "xdg-open"};
}

/// A page that leads the browser on to a link. Any user can read a program's arguments, so the link can't be
/// one of those. The page is in the state folder, which no other user and no sandbox can read.
class Doorstep {
 public:
  explicit Doorstep(const std::string& state_dir) : folder_{state_dir + "/ui"} {}
  Doorstep(const Doorstep&) = delete;
  Doorstep& operator=(const Doorstep&) = delete;
  ~Doorstep() { unlink(path_.c_str()); }

  Result<> open(Strings browser, const std::string& link) const {
    BW_CHECK(make_folders(folder_));
    // Left by a process that was killed.
    for (const FolderEntry& entry : list_folder(folder_)) {
      const std::string path = concat(folder_, "/", entry.name);
      const auto status = link_status(path);
      if (status && std::chrono::seconds{std::time(nullptr) - status->st_mtime} > service::Tickets::kLife)
        unlink(path.c_str());
    }
    BW_CHECK(replace_file(path_,
                          concat(R"(<!doctype html><meta http-equiv="refresh" content="0;url=)", link,
                                 R"("><title>blastwall</title><a href=")", link, "\">Open blastwall</a>\n")));
    BW_TRY(const Fd nowhere, open_file("/dev/null", O_RDWR));
    browser.push_back(path_);
    BW_TRY(const pid_t child, spawn({.program = browser[0],
                                     .argv = browser,
                                     .files = {nowhere.get(), nowhere.get(), nowhere.get()},
                                     .cwd = "/",
                                     .is_detached = true}));
    std::thread{[child] { static_cast<void>(wait_for_exit(child)); }}.detach();
    return {};
  }

 private:
  std::string folder_;
  std::string path_ = concat(folder_, "/", new_uuid(), ".html");
};

/// Calls `on_line` for each line of standard input, until one of these signals comes.
Result<> attend_terminal(const sigset_t& endings, const std::function<Result<>()>& on_line) {
  const Fd signals{signalfd(-1, &endings, SFD_CLOEXEC)};
  if (!signals) return fail(errno, "wait for", "signals");
  signal(SIGTTIN, SIG_IGN);  // In the background, a read would stop the server.
  std::array<pollfd, 2> events{{{signals.get(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  while (events[0].revents == 0) {
    if (poll(events.data(), events.size(), -1) <= 0 || events[1].revents == 0) continue;
    std::array<char, 256> input{};
    if (read(STDIN_FILENO, input.data(), input.size()) <= 0) events[1].fd = -1;
    if (contains(input, '\n')) BW_CHECK(on_line());
  }
  return {};
}

}  // namespace

Result<int> ui_command(const Arguments& arguments) {
  BW_CHECK(engine::check_is_outside("ui"));
  BW_TRY(net::HttpServerOptions options, net::options_to_listen_at(value_of(arguments, "--listen", "0")));
  if (!http::is_private(options.address))
    return fail("--listen: `blastwall ui` is for this machine only; for others, use `blastwall serve`");
  BW_TRY(const std::string state_dir, state_folder());
  const sigset_t endings = prepare_to_serve({SIGTERM, SIGINT, SIGHUP});

  service::Service service{service::ServerPolicy::of_local_user(), state_dir};
  service::Tickets& tickets = service.tokens().accept_only_tickets();
  BW_TRY(const std::string view, first_view(arguments, service.store()));
  BW_TRY(const auto server, http::start_server(std::move(options), service));
  const auto new_link = [&] {
    return concat("http://", server->endpoint().text(), "/#/", view, "?ticket=", tickets.issue());
  };
  const Doorstep doorstep{state_dir};
  const Strings browser = arguments.no_browser ? Strings{} : browser_words();
  if (const Result<> opened = browser.empty() ? Result<>{} : doorstep.open(browser, new_link()); !opened)
    say(opened.error().message);
  say(concat(browser.empty() ? "open this link" : "if the page doesn't open, use this link",
             ". It works once, within 5 minutes; Enter makes another, and Ctrl-C stops the dashboard"));
  const auto show_link = [&] { return print(new_link() + "\n"); };
  BW_CHECK(show_link());
  BW_CHECK(attend_terminal(endings, show_link));
  return 0;
}

}  // namespace blastwall::cli
