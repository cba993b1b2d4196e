#include <fcntl.h>

#include <charconv>

#include "base/path.hpp"
#include "inspect/code/functions/functions.hpp"
#include "inspect/code/heap.hpp"
#include "inspect/code/operators.hpp"
#include "inspect/code/recorder.hpp"

namespace blastwall::code::functions {
namespace {

constexpr std::size_t kLongestPath = std::size_t{64} << 10;

Value subject_of(const Invocation& call) {
  return call.self.is_object(kPathType) ? call.self : call.arguments.at(0);
}

Value path_result(const Invocation& call, std::string_view path, Marks marks = 0) {
  const bool is_object = call.self.is_object(kPathType) || call.setting("object");
  marks |= subject_of(call).marks;
  return is_object ? call.heap.path(path, marks) : call.heap.text(path, marks);
}

/// The folder and the last name of a path.
std::pair<std::string, std::string> halves_of(const Invocation& call) {
  std::string path = text_of(subject_of(call));
  // os.path alone takes a trailing slash to be followed by an empty name.
  while (path.size() > 1 && path.ends_with('/') && call.owner != "os.path") path.pop_back();
  const std::size_t slash = path.rfind('/');
  std::string name = path.substr(slash + 1);
  // An unknown part may hold slashes.
  if (name.find(kUnknownPart) != kNowhere) {
    return {path.substr(0, path.rfind(kUnknownPart) + 1), name.substr(name.rfind(kUnknownPart))};
  }
  if (slash == kNowhere) return {call.owner == "os.path" ? "" : ".", std::move(name)};
  return {path.substr(0, std::max<std::size_t>(slash, 1)), std::move(name)};
}

Value joined_parts(const Invocation& call, bool may_restart) {
  std::string path = call.self.is_object(kPathType) ? text_of(call.self) : "";
  Marks marks = 0;
  for (const Value& part : call.arguments.positional) {
    path = joined_path(path, text_of(part), may_restart);
    call.heap.budget().work(path.size());
    if (path.size() > kLongestPath) path = kUnknownText;
    marks |= part.marks;
  }
  return path_result(call, path.empty() ? "." : path, marks);
}

}  // namespace

Value join_paths(Invocation& call) { return joined_parts(call, !call.setting("keep_root")); }

Value expand_user(Invocation& call) {
  return path_result(call, call.recorder.with_home(text_of(subject_of(call))));
}

Value absolute(Invocation& call) {
  const Value path = call.is_python() ? subject_of(call) : joined_parts(call, true);
  const std::string full = call.recorder.absolute(text_of(path));
  return path_result(call, full.find(kUnknownPart) == kNowhere ? normalize_path(full) : full, path.marks);
}

Value parent(Invocation& call) { return path_result(call, halves_of(call).first); }

Value base_name(Invocation& call) {
  return call.arguments.at(1).is_given() ? unknown()
                                         : call.heap.text(halves_of(call).second, subject_of(call).marks);
}

Value sibling(Invocation& call) {
  const auto [folder, name] = halves_of(call);
  const std::size_t dot = name.rfind('.');
  const std::string stem = call.name == "with_suffix" ? name.substr(0, dot == 0 ? kNowhere : dot) : "";
  return path_result(call, joined_path(folder, stem + text_of(call.arguments.at(0)), false));
}

Value home(Invocation& call) { return path_result(call, call.recorder.home()); }

Value working_folder(Invocation& call) { return path_result(call, call.recorder.cwd); }

Value change_folder(Invocation& call) {
  const Value folder = call.argument("0|path");
  call.recorder.touch(folder, Access::look);
  call.recorder.cwd = call.recorder.absolute(text_of(folder));
  if (call.recorder.cwd.size() > kLongestPath) call.recorder.cwd = kUnknownText;
  return unknown();
}

Value open_file(Invocation& call) {
  const Value path = call.role("path");
  const Value mode = call.role("mode");
  bool reads = true;
  bool writes = false;
  if (mode.is(Kind::number)) {
    reads = (mode.number & O_ACCMODE) != O_WRONLY;
    writes = (mode.number & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
  } else if (mode.is(Kind::text)) {
    const std::string_view letters = mode.text.substr(0, mode.text.find_first_of(":|"));  // As in `r:xz`.
    writes = letters.find_first_of("wax+") != kNowhere;
    reads = !writes || letters.find('r') != kNowhere ||
            (letters.starts_with('a') && letters.find('+') != kNowhere);
  } else if (mode.is(Kind::dict)) {
    writes = entry_of(mode, "write").may_be_true() || entry_of(mode, "append").may_be_true();
  }

  if (reads) call.recorder.touch(path, Access::read);
  if (writes) call.recorder.touch(path, Access::write);
  return call.made.is(Kind::object) ? call.made : call.heap.object("file");
}

Value change_mode(Invocation& call) {
  const Value mode = call.role("mode");
  std::string digits{mode.is_known_text() ? mode.text : ""};
  if (digits.starts_with("0o")) digits.erase(0, 2);
  if (mode.is(Kind::number)) {
    std::array<char, 4> octal{};
    digits.assign(octal.data(),
                  std::to_chars(octal.data(), octal.data() + octal.size(), mode.number & 07777, 8).ptr);
  }
  if (digits.empty()) return unknown();
  const std::string path = call.recorder.absolute(text_of(call.role("write")));
  call.recorder.add(Runs{"chmod", {{digits, {}}, {path, {}}}});
  return unknown();
}

Value read_usual_file(Invocation& call) {
  if (!call.role("read").is_given())
    call.recorder.touch(lasting_text(*call.setting("otherwise")), Access::read);
  return unknown();
}

Value glob(Invocation& call) {
  const Value folder = call.role("in");
  std::string pattern = text_of(call.role("pattern"));
  if (call.name == "rglob") pattern = "**/" + pattern;
  if (folder.is_given()) pattern = joined_path(text_of(folder), pattern, true);
  const Value match = path_result(call, pattern, kWildcards);
  call.recorder.touch(match, Access::look);
  return call.heap.list({&match, 1});
}

Value children(Invocation& call) {
  const Value child = call.heap.path(joined_path(text_of(call.role("look")), kUnknownText, false));
  return call.heap.list({&child, 1});
}

Value walk(Invocation& call) {
  const Value folder = path_result(call, joined_path(text_of(call.role("look_all")), kUnknownText, false));
  const Value step = call.heap.list(std::array{folder, unknown(), unknown()});
  return call.heap.list({&step, 1});
}

}  // namespace blastwall::code::functions
