// The parsers that decide what may leave through the proxy, and the reader of tools' descriptions.

#include "base/text.hpp"
#include "egress/git_push.hpp"
#include "gate/sentences.hpp"
#include "policy/url_rule.hpp"
#include "targets.hpp"

namespace blastwall::fuzz {

void push(std::string_view input) {
  const std::string name(40, '1');
  egress::Commits commits{name.size()};
  const std::optional<egress::Push> read = egress::read_push(input);
  commits.add_pack(read ? read->pack : input);
  commits.add(input);
  require(commits.gaps_in({std::string(40, '2'), name, "refs/heads/main"}) == Strings{name},
          "no input passes for a commit whose name it doesn't have");
  if (!read) return;
  require(input.ends_with(read->pack), "the pack is the body's end");
  for (const egress::RefChange& change : read->changes) {
    require((change.before + change.after).find_first_not_of("0123456789abcdefABCDEF") == kNowhere,
            "a commit's name is a hash");
  }
}

void url(std::string_view input) {
  if (const auto rule = read_url_rule({std::string{input}, "a test"}))
    require(read_url_rule({UrlRule{*rule}.text(), "a test"}).value_or("") == *rule,
            "a rule has one spelling");
  const RequestPath path{concat("/", input)};
  require(RequestPath{path.target}.strict == path.strict, "what is sent on leads to the same place");
  if (!path.is_within("/open/*")) return;
  for (const std::string& reading : {path.strict, path.lax}) {
    require(reading.starts_with("/open") && (reading + "/").find("/../") == kNowhere,
            "no reading leaves the open folder");
  }
}

void prose(std::string_view input) {
  require(!find_hidden(concat(input, " \xF3\xA0\x81\xA1")).empty(),
          "no text before it excuses a tag character");
  for (const Sentence& sentence : sentences_of(input)) {
    require(std::ranges::none_of(sentence.words, &std::string::empty), "a word has letters");
    const std::size_t found = sentence.find("a* do+not");
    require(found == kNowhere || found < sentence.words.size(), "a place lies within its sentence");
  }
}

}  // namespace blastwall::fuzz
