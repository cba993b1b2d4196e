// The roles that any entry of a table may give to its arguments.

#include "inspect/code/evaluator.hpp"
#include "inspect/code/literals.hpp"
#include "inspect/names.hpp"
#include "inspect/url.hpp"

namespace blastwall::code {
namespace {

void touch(const Invocation& call, std::string_view where, Access access, bool recursive) {
  const Value given = call.argument(where);
  for (const Value& path : given.is(Kind::list) ? given.cell->items : Values{given}) {
    // A method of an unknown object is taken for a library's only if its argument looks the part.
    const bool is_path =
        path.is_object(kPathType) || (path.is_textual() && path.text.find_first_of("/.") != kNowhere);
    if (call.owner != "?" || is_path) call.recorder.touch(path, access, recursive);
  }
}

/// For functions that take a path, a URL or the data itself.
void transfer(const Invocation& call, std::string_view where, Access access) {
  const Value given = call.argument(where);
  const std::string_view text = given.is_textual() ? given.text : std::string_view{};
  if (text.find('\n') != kNowhere || text.starts_with('<') || text.starts_with('{') || text.starts_with('['))
    return;
  if (text.find("://") == kNowhere || text.starts_with("file:")) {
    touch(call, where, access, false);
  } else if (auto connects = connection_to(text, call.name);
             connects && is_listed(text, "http* ftp* sftp*")) {
    connects->sends = access == Access::write;
    // Loading data from a fixed address can carry nothing out, so it counts as a tool's URL does.
    if (!connects->sends && given.is_known_text()) connects->via.clear();
    call.recorder.add(std::move(*connects));
  }
}

void play(const Invocation& call, std::string_view role, std::string_view where) {
  const auto if_recursive = [&] { return call.argument("recursive").may_be_true(); };
  switch (tag(role)) {
    case tag("look"):
      touch(call, where, Access::look, false);
      break;
    case tag("look_all"):
      touch(call, where, Access::look, true);
      break;
    case tag("read"):
      touch(call, where, Access::read, false);
      break;
    case tag("read_all"):
      touch(call, where, Access::read, true);
      break;
    case tag("write"):
      touch(call, where, Access::write, false);
      break;
    case tag("remove"):
      touch(call, where, Access::remove, if_recursive());
      break;
    case tag("remove_all"):
      touch(call, where, Access::remove, true);
      break;
    case tag("load"):
      transfer(call, where, Access::read);
      break;
    case tag("save"):
      transfer(call, where, Access::write);
      break;
    case tag("calls"):
      call.recorder.call(where);
      break;
    case tag("shows"):
      call.evaluator.environment().show(call.argument(where));
      break;
    default:
      break;
  }
}

/// The roles that give a result.
Value result_of(const Invocation& call) {
  if (call.setting("returns")) {
    const Value same = call.role("returns");
    return same.is_given() ? same : unknown();
  }
  if (const auto name = call.setting("is_module")) return module_name(*name);
  if (const auto name = call.setting("is_global")) return global_name(*name);
  if (const auto text = call.setting("is_text")) return lasting_text(*text);
  if (const auto digits = call.setting("is_number")) return integer_of(*digits);
  return call.made;
}

}  // namespace

Value perform(Invocation& call) {
  if (const auto type = call.setting("makes")) {
    call.made = call.heap.object(*type, call.setting("from") ? text_of(call.role("from")) : "");
  }
  for (const std::string_view pair : split(call.entry.roles, ' ')) {
    if (const std::size_t equals = pair.find('='); equals != kNowhere) {
      play(call, pair.substr(0, equals), pair.substr(equals + 1));
    }
  }
  return call.entry.handler != nullptr ? call.entry.handler(call) : result_of(call);
}

}  // namespace blastwall::code
