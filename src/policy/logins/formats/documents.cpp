#include "policy/logins/formats/documents.hpp"

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/text.hpp"
#include "policy/toml_library.hpp"

namespace blastwall::logins {
namespace {

namespace trees = boost::property_tree;

Json from_toml(const toml::node& node) {
  Json value;
  if (const toml::table* table = node.as_table()) {
    value = Json::object();
    for (const auto& [key, member] : *table) value[std::string{key.str()}] = from_toml(member);
  }
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& element : *array) value.push_back(from_toml(element));
  }
  if (node.is_string()) value = node.as_string()->get();
  if (node.is_integer()) value = node.as_integer()->get();
  if (node.is_boolean()) value = node.as_boolean()->get();
  return value;
}

std::string toml_value(const Json& value) {
  if (!value.is_structured()) return to_line(value);
  Strings parts;
  for (const auto& [key, member] : value.items())
    parts.push_back(concat(value.is_object() ? to_line(key) + " = " : "", toml_value(member)));
  return value.is_object() ? concat("{ ", join(parts, ", "), " }") : concat("[", join(parts, ", "), "]");
}

Json from_tree(const trees::ptree& element) {
  Json children;
  for (const auto& [name, child] : element) {
    if (name != "<xmlattr>") children[name].push_back(from_tree(child));
  }
  return children.is_null() ? Json(trim(element.data())) : children;
}

trees::ptree as_tree(const Json& element) {
  trees::ptree tree{text_at(element)};
  if (!element.is_object()) return tree;
  for (const auto& [name, children] : element.items()) {
    for (const Json& child : children) tree.push_back({name, as_tree(child)});
  }
  return tree;
}

}  // namespace

std::optional<Json> read_toml(std::string_view text) {
  if (text.empty()) return Json::object();
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) return std::nullopt;
  return from_toml(parsed.table());
}

std::string as_toml(const Json& table) {
  std::string text;
  for (const auto& [key, member] : table.items())
    text += concat(to_line(key), " = ", toml_value(member), "\n");
  return text;
}

std::optional<Json> read_xml(std::string_view text) {
  if (text.empty()) return Json::object();
  std::istringstream stream{std::string{text}};
  trees::ptree tree;
  try {
    trees::read_xml(stream, tree, trees::xml_parser::no_comments);
  } catch (const trees::xml_parser_error&) {
    return std::nullopt;
  }
  return tree.empty() ? Json::object() : from_tree(tree);
}

std::string as_xml(const Json& document) {
  std::ostringstream stream;
  trees::write_xml(stream, as_tree(document), trees::xml_writer_make_settings<std::string>(' ', 2));
  return stream.str();
}

}  // namespace blastwall::logins
