#include "gate/deleting_requests.hpp"

#include "base/escaping.hpp"
#include "base/json.hpp"
#include "gate/code_text.hpp"
#include "gate/harm.hpp"
#include "gate/statements.hpp"
#include "inspect/names.hpp"

namespace blastwall {
namespace {

constexpr WordList kActionKeys =
    "action method op operation cmd command x_amz_target soap_action x_action x_http_method* "
    "x_method_override";
constexpr WordList kStatementKeys = "q query sql statement stmt ksql";
constexpr std::size_t kLongestOperation = 200;

bool is_name_letter(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// A search for "drop table syntax in postgres" has more bare words than a statement does.
bool is_search_phrase(std::string_view text) {
  const std::string plain = lowercase(text);
  const auto words = split(plain, ' ');
  return words.size() > 3 && plain.find_first_not_of("abcdefghijklmnopqrstuvwxyz ?") == kNowhere &&
         !text.starts_with(uppercase(words[0])) && std::ranges::none_of(words, [](std::string_view word) {
           return has_entry("where exists cascade restrict purge sync cluster column partition policy series",
                            word);
         });
}

/// In GraphQL, for one that starts here.
std::size_t end_of_text_or_comment(std::string_view text, std::size_t at) {
  if (text[at] == '#') return std::min(text.find('\n', at), text.size());
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at;
}

class OperationReader {
 public:
  Strings read(const WebRequest& request) && {
    const std::size_t mark = std::min(request.target.find('?'), request.target.size());
    posts_ = request.posts;
    read_form(request.target.substr(std::min(mark + 1, request.target.size())));
    for (const std::string_view field : request.fields) {
      const std::size_t colon = field.find(':');
      if (colon != kNowhere && is_listed(snake_case(field.substr(0, colon)), kActionKeys))
        add(trim(field.substr(colon + 1)));
    }
    if (!posts_) return std::move(found_);
    read_path(request.target.substr(0, mark));
    read_body(trim(request.body));
    return std::move(found_);
  }

 private:
  /// Of `Service_2012.DeleteTable` or a URL, only the end says what is done.
  void add(std::string_view name) {
    if (name.size() > kLongestOperation || contains(name, ' ')) return;
    found_.push_back(snake_case(name.substr(name.find_last_of("./#") + 1)));
  }

  void read_path(std::string_view path) {
    auto steps = split(path, '/');
    const std::ptrdiff_t first = path.find("://") == kNowhere ? 0 : 2;
    if (std::ssize(steps) <= first) return;
    steps.erase(steps.begin(), steps.begin() + first);
    // A file's name is no verb, and neither is a repository's.
    const auto repository = std::ranges::find(steps, "repos");
    if (repository != steps.end()) steps.erase(repository, std::min(repository + 3, steps.end()));
    if (steps.empty() || contains(steps, "refs") || contains(steps, "contents") ||
        is_listed(steps.back(), "git-*-pack"))
      return;
    std::string_view last = steps.back();
    if (is_listed(last, "*.json *.xml *.php")) last = last.substr(0, last.rfind('.'));
    last.remove_prefix(last.find_last_of(".:") + 1);
    const std::string_view before = steps.size() > 1 ? steps[steps.size() - 2] : "";
    // As in `/delete/7`.
    if (has_entry("delete destroy purge", before)) add(before);
    const std::string name = snake_case(last);
    // A search engine's `_flush` only writes to its disk.
    if (last == "_flush" ||
        (harm_of(name) != Harm::destroys && harm_of(concat(name, "_", snake_case(before))) == Harm::none &&
         harm_of(name) != Harm::none))
      return;
    add(last == "_close" ? "close_index" : last);
    // The kind of thing stands before its id.
    if (steps.size() > 2 && harms_its_object(name, snake_case(steps[steps.size() - 3])))
      add(concat(name, "_", steps[steps.size() - 3]));
  }

  void read_pair(std::string_view key, std::string_view value) {
    const std::string name = snake_case(key);
    if (is_listed(name, kActionKeys)) add(value);
    if (has_entry(kStatementKeys, name) && posts_ && !is_search_phrase(value)) read_statement(value);
    if (has_entry("archived in_trash trashed", name) && value == "true" && posts_) add("archive");
    if (name == "stream_body" && holds_any(value, "<delete>")) add("delete");
  }

  void read_statement(std::string_view text) {
    read_mutations(text);
    if (has_destroying_statement(text, true)) add("delete");
  }

  void read_form(std::string_view form) {
    for (const std::string_view pair : split(form, '&')) {
      if (const std::size_t equals = pair.find('='); equals != kNowhere)
        read_pair(percent_decoded(pair.substr(0, equals)),
                  percent_decoded(replace_all(pair.substr(equals + 1), "+", " ")));
    }
  }

  /// Only the outer members say what to do. Those within are data, unless they are a batch.
  void read_json(const Json& value) {
    if (value.is_array()) {
      for (const Json& element : value) read_json(element);
    }
    if (!value.is_object()) return;
    for (const auto& [key, member] : value.items()) {
      read_pair(key, member == true ? "true" : text_at(member));
      const std::string name = snake_case(key);
      if (is_listed(name, "delete deletes delete_request delete_*_request purge_everything remove_index") &&
          (member.is_structured() || member == true))
        add(name == "deletes" ? "delete" : name);
      if (has_entry("actions requests operations changes change_batch statements mutations batch", name))
        read_json(member);
    }
  }

  void read_body(std::string_view body) {
    if (body.starts_with('<')) {
      if (holds_any(body, "<delete> <Delete> <Action>DELETE<") || body.find("<Delete xmlns") != kNowhere)
        add("delete");
    } else if (!body.starts_with('{') && !body.starts_with('[')) {
      read_form(body);
      if (body.find('=') >= body.find_first_of(" {(")) read_statement(body);
    } else if (const auto whole = parse_json(body)) {
      read_json(*whole);
    } else {
      // It has an object in each line, or is cut short, or has parts that aren't known yet.
      const std::string text = replace_all(body, std::string_view{"\0", 1}, "0");
      for (const std::string_view line : split(text, '\n')) read_json(parse_json(line).value_or(Json{}));
      const std::size_t key = text.find("\"query\"");
      if (const std::size_t start = text.find('"', key + 7); key != kNowhere && start != kNowhere)
        read_mutations(replace_all(replace_all(text.substr(start + 1), "\\n", " "), "\\\"", "\""));
    }
  }

  /// The fields at the top of each mutation in a GraphQL document.
  void read_mutations(std::string_view text) {
    int braces = 0;
    int brackets = 0;
    bool is_mutation = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '"' || c == '#') {
        at = end_of_text_or_comment(text, at);
      } else if (is_name_letter(c)) {
        const std::size_t start = at;
        while (at + 1 < text.size() && is_name_letter(text[at + 1])) ++at;
        const std::string_view name = text.substr(start, at + 1 - start);
        is_mutation |= braces == 0 && brackets == 0 && name == "mutation";
        if (is_mutation && braces == 1 && brackets == 0 && !trim(text.substr(at + 1)).starts_with(':'))
          add(name);
      } else if (c == '(' || c == ')') {
        brackets += c == '(' ? 1 : -1;
      } else if (brackets == 0 && (c == '{' || c == '}')) {
        braces += c == '{' ? 1 : -1;
      }
    }
  }

  Strings found_;
  bool posts_ = false;
};

}  // namespace

Strings operations_in(const WebRequest& request) { return OperationReader{}.read(request); }

}  // namespace blastwall
