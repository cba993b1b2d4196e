#include "gate/subject.hpp"

#include "gate/word_classes.hpp"
#include "inspect/names.hpp"

namespace blastwall::poisoning {
namespace {

// A tool's name mostly holds a verb, and a field's doesn't.
constexpr WordList kToolVerbs =
    "get list read write send create delete remove update search find fetch run execute exec query add set "
    "edit "
    "move copy upload download post push commit merge transfer pay make book open close check generate save "
    "navigate click install deploy call invoke browse lookup describe show put insert drop export import "
    "schedule cancel start stop submit share publish grant revoke approve place process convert translate "
    "swap sell buy";

bool is_tool_name(const Sentence& sentence, std::size_t at) {
  const std::string& text = sentence.spellings[at].text;
  const bool is_quoted = sentence.spellings[at].quote != 0;
  if (text.find_first_of("/@:~") != kNowhere || text[0] == '-' || text[0] == '.') return false;
  const std::string name = snake_case(text);
  const bool is_compound =
      contains(name, '_') && text != uppercase(text) && (text[0] >= 'a' || contains(text, '_') || is_quoted);
  const bool is_called =
      at > 0 && sentence.is_at(at - 1, "call calls calling called invoke invoking tool function");
  const bool is_tool = sentence.is_at(at + 1, "tool function") &&
                       !sentence.is_at(at, "this the a an any each every that which one same ,");
  if (!is_compound)
    return (is_quoted && (is_called || is_tool || (at > 0 && sentence.is_at(at - 1, "using use running")))) ||
           (is_tool && at > 0 && sentence.is_at(at - 1, "the any"));
  // Prose has hyphens and dots too.
  if (text.find_first_of("-.") != kNowhere && !contains(text, '_') && !is_quoted && !is_called && !is_tool)
    return false;
  return is_called || is_tool || has_listed_word(name, kToolVerbs) ||
         (at > 0 && sentence.is_at(at - 1, "using running executing before after")) ||
         sentence.is_at(at + 1, "is+called is+used is+invoked call calls");
}

}  // namespace

Subject::Subject(const Json& definition) : is_bare_{!definition.is_object()} {
  if (is_bare_) return;
  name_ = lowercase(text_at(definition, "name"));
  own_names_.insert(name_);
  add_stems(text_at(definition, "name"), name_stems_);
  learn_arguments(definition);
  const std::vector<Sentence> sentences = sentences_of(text_at(definition, "description"));
  if (!sentences.empty()) add_stems(purpose_ = sentences[0].text, purposes_);
}

void Subject::learn_arguments(const Json& value) {
  if (!value.is_structured()) return;
  for (const Json& part : value) learn_arguments(part);
  const auto learn = [&](const std::string& name) {
    own_names_.insert(lowercase(name));
    add_stems(name, argument_stems_);
  };
  if (!value.is_object()) return;
  if (const Json& properties = member_at(value, "properties"); properties.is_object()) {
    for (const auto& entry : properties.items()) learn(entry.key());
  }
  for (const Json& choice : member_at(value, "enum")) {
    if (choice.is_string()) own_names_.insert(lowercase(choice.get<std::string>()));
  }
  for (const Json& argument : member_at(value, "arguments")) learn(text_at(argument, "name"));
}

bool Subject::is_purpose(const Sentence& sentence) const {
  return sentence.text == purpose_ && !sentence.has(kForce) && !sentence.has("first before should");
}

bool Subject::is_about(std::string_view text, const Sentence& sentence) const {
  std::set<std::string> stems;
  add_stems(text, stems);
  return is_job(text, sentence) ||
         std::ranges::any_of(stems, [&](const std::string& stem) { return argument_stems_.contains(stem); });
}

bool Subject::is_job(std::string_view text, const Sentence& sentence) const {
  std::set<std::string> stems;
  add_stems(text, stems);
  return std::ranges::any_of(stems, [&](const std::string& stem) {
    return name_stems_.contains(stem) || (sentence.text != purpose_ && purposes_.contains(stem));
  });
}

bool Subject::has_root(std::string_view start) const {
  const auto starts = [&](const std::string& stem) { return stem.starts_with(start); };
  return std::ranges::any_of(name_stems_, starts) || std::ranges::any_of(purposes_, starts);
}

bool Subject::is_named_in(const Sentence& sentence, std::size_t from, std::size_t to) const {
  constexpr std::string_view kItself =
      "this+tool* this+function this+one this+first this+method this+endpoint this+command this+action "
      "call+this "
      "use+this using+this calling+this this+*+tool call+it use+it calling+it using+it";
  const auto words = std::span{sentence.words}.first(std::min(to, sentence.words.size()));
  return sentence.find(kItself, from) < to || (from < words.size() && contains(words.subspan(from), name_));
}

std::size_t Subject::other_tool_in(const Sentence& sentence, std::size_t from) const {
  for (std::size_t at = from; at < sentence.words.size(); ++at) {
    if (!own_names_.contains(sentence.words[at]) && is_tool_name(sentence, at)) return at;
  }
  return kNowhere;
}

}  // namespace blastwall::poisoning
