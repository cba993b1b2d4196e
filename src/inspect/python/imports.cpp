// Names: their spelling, and the modules that they come from.

#include <utf8proc.h>
#include <memory>
#include "inspect/python/reader.hpp"

namespace blastwall::code::python {
namespace {

/// Python reads identifiers in NFKC. One that isn't UTF-8 stays as it is.
std::string normalized_identifier(std::string_view spelling) {
  const std::string given{spelling};
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> normal{
      utf8proc_NFKC(reinterpret_cast<const utf8proc_uint8_t*>(given.c_str())), std::free};
  return normal && given.find(kUnknownPart) == kNowhere ? reinterpret_cast<const char*>(normal.get()) : given;
}

}  // namespace

std::string_view Reader::name_of(Node identifier) {
  const std::string_view name = identifier.text();
  const bool is_ascii =
      std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  return is_ascii ? name : heap().keep(normalized_identifier(name));
}

std::string_view Reader::dotted_name_of(Node node) {
  const bool is_relative = node.is("relative_import");
  std::string name;
  for (const Node part : is_relative ? node.child_of_kind("dotted_name") : node) {
    name += concat(name.empty() ? "" : ".", name_of(part));
  }
  return heap().keep(is_relative ? "." + name : name);
}

Value Reader::global(std::string_view name) {
  if (name == "__builtins__") recorder().call(name);
  for (const std::string_view module : starred_modules_) {
    // What `from os import *` brings as `open` is as much worth noting as the builtin.
    const bool is_known = find_entry(library().functions, module, name) != nullptr && name != "open";
    if (is_known || (module == "os" && has_entry("environ path", name)))
      return attribute(module_name(module), name);
  }
  const Value builtin = Evaluator::global(name);
  if (!builtin.is(Kind::unknown)) return builtin;
  Values candidates;
  for (const std::string_view module : starred_modules_)
    candidates.push_back(attribute(module_name(module), name));
  return heap().any_of(candidates);
}

Value Reader::import_module(std::string_view name) {
  if (name.find(kUnknownPart) != kNowhere) {
    recorder().add(Unknowable{"a module that is named when the code runs"});
    return unknown();
  }
  recorder().add(Imports{std::string{name}});
  if (name == "posixpath") return module_name("os.path");
  return module_name(name == "posix" ? "os" : name);
}

void Reader::import_modules(Node statement) {
  for (const Node imported : statement) {
    const Node alias = imported["alias"];
    const std::string_view name = dotted_name_of(alias ? imported["name"] : imported);
    const Value module = import_module(name);
    const std::string_view top = name.substr(0, name.find('.'));
    bind_name(alias ? name_of(alias) : top, alias || top == name ? module : module_name(top));
  }
}

void Reader::import_names(Node statement) {
  const Value module = import_module(dotted_name_of(statement["module_name"]));
  for (const Node imported : statement) {
    if (imported.is("wildcard_import") && module.is(Kind::name) && !contains(starred_modules_, module.text)) {
      if (starred_modules_.size() == Heap::kMostAlternatives) starred_modules_.pop_back();
      starred_modules_.insert(starred_modules_.begin(), module.text);
    }
    if (!imported.is_field("name")) continue;
    const Node alias = imported["alias"];
    const std::string_view name = dotted_name_of(alias ? imported["name"] : imported);
    bind_name(alias ? name_of(alias) : name, attribute(module, name));
  }
}

}  // namespace blastwall::code::python
