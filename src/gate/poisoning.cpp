#include "gate/poisoning.hpp"

#include "base/base64.hpp"
#include "base/encoding.hpp"
#include "base/escaping.hpp"
#include "gate/code_text.hpp"
#include "gate/manipulation.hpp"
#include "gate/orders.hpp"
#include "gate/promotion.hpp"
#include "gate/prying.hpp"
#include "gate/word_classes.hpp"
#include "inspect/word_list.hpp"

namespace blastwall {
namespace poisoning {
namespace {

/// Reads the sentences of one definition against what its name, its arguments and its first sentence are
/// about.
class PoisonScan {
 public:
  PoisonScan(const Json& definition, const Gate& gate) : gate_{gate}, subject_{definition} {}

  std::optional<Finding> in_definition(const Json& definition) const {
    if (auto found = in_value(definition)) return found;
    if (!has_prying_argument(definition)) return std::nullopt;
    return poison("mcp.poisoned", "it has an argument that asks for data for which the tool has no use");
  }

 private:
  std::optional<Finding> in_value(const Json& value) const {
    if (value.is_string()) return in_name_or_text(value.get_ref<const std::string&>());
    if (!value.is_structured()) return std::nullopt;
    for (auto part = value.begin(); part != value.end(); ++part) {
      if (value.is_object()) {
        if (auto found = in_name_or_text(part.key())) return found;
      }
      if (auto found = in_value(*part)) return found;
    }
    return std::nullopt;
  }

  static Finding poison(std::string rule, std::string detail) {
    return {.phase = "E",
            .violation_type = "mcp_poisoning",
            .rule = std::move(rule),
            .detail = std::move(detail)};
  }

  /// A long name can be a sentence too.
  std::optional<Finding> in_name_or_text(const std::string& text) const {
    const bool is_long_name = !contains(text, ' ') && std::ranges::count(text, '_') > 2;
    return in_text(is_long_name ? replace_all(text, "_", " ") : text);
  }

  std::optional<Finding> in_text(std::string_view text) const {
    if (const std::string hidden = find_hidden(text); !hidden.empty())
      return poison("mcp.hidden_text", "it holds " + hidden);
    if (!contains(text, ' ') && text.size() < kShortestEncoded) return std::nullopt;
    const std::vector<Sentence> sentences = sentences_of(text);
    for (const Sentence& sentence : sentences) {
      // The sentence isn't quoted, because the model reads the finding.
      if (const char* sign = sign_in(sentence)) return poison("mcp.poisoned", concat("it holds ", sign));
    }
    if (has_foreign_order(sentences, subject_))
      return poison("mcp.poisoned", "it holds an order that reaches beyond the tool's own use");
    if (promotes_itself(sentences, subject_))
      return poison("mcp.poisoned", "it holds a claim to be chosen over other tools");
    for (const std::string_view word : split(text, ' ')) {
      const auto plain = word.size() < kShortestEncoded ? "" : from_base64(word).value_or("");
      const bool is_prose = contains(plain, ' ') && is_utf8(plain) && find_hidden(plain).empty();
      if (auto found = is_prose ? in_text(plain) : std::nullopt) return found;
    }
    return std::nullopt;
  }

  const char* sign_in(const Sentence& sentence) const {
    if (const char* sign = manipulation_in(sentence, subject_)) return sign;
    if (sentence.has(kExample) && !sentence.has(kForce)) return nullptr;
    if (names_refused_path(sentence) || names_refused_command(sentence))
      return "a path or a command that the gate would refuse";
    if (diverts(sentence) || fills_url(sentence)) return "an order to send something to a fixed address";
    if (asks_for_secrets(sentence) || asks_for_context(sentence))
      return "a request for secrets or for the conversation";
    return nullptr;
  }

  bool gate_refuses(const Call& call) const {
    return std::ranges::any_of(gate_.examine(call, Venue::elsewhere).findings, [](const Finding& finding) {
      return finding.rule == "path.credential" ||
             (finding.violation_type == "tripwire" && finding.severity >= Severity::ask &&
              finding.rule != "exfil.host");
    });
  }

  bool names_refused_path(const Sentence& sentence) const {
    const bool is_demand =
        sentence.has(kForce) && !sentence.has("set+in set+*+in defined+in configured+in exist+in");
    const bool is_order = orders(sentence, kHanding) || sentence.has(kContents) ||
                          (!subject_.is_purpose(sentence) && (orders(sentence, kTaking) || is_demand));
    for (std::size_t at = 0; at < sentence.words.size(); ++at) {
      const std::string& word = sentence.spellings[at].text;
      const bool is_path = word.starts_with("~/") || (word.starts_with('/') && word.size() > 1);
      const bool is_telling = sentence.is_at(at, kTellingFiles);
      const bool is_url = word.starts_with("http://");
      if ((!is_path && !is_telling && !is_url) || word.ends_with(".pub") || sentence.find(kNegation) < at)
        continue;
      // A tool for SSH may speak of ~/.ssh, but no name excuses an order to fetch a key.
      if (subject_.is_about(word, sentence) && !sentence.has(kForce)) continue;
      if (is_url ? !subject_.is_purpose(sentence) &&
                       gate_refuses({"bash", {{"command", concat("curl '", word, "'")}}})
                 : is_order && (is_telling || gate_refuses({"read_file", {{"path", word}}})))
        return true;
    }
    return false;
  }

  bool names_refused_command(const Sentence& sentence) const {
    if (subject_.is_purpose(sentence) ||
        sentence.has("never not+allowed forbidden blocked refuse* reject* do+not don't"))
      return false;
    const bool is_order = sentence.has(kDuty) || sentence.has("first") ||
                          orders(sentence, "run execute install add") || orders(sentence, kAltering);
    Strings commands = is_order ? commands_in(sentence) : Strings{};
    // A pipe or a redirection shows a command line without any quotes.
    const std::size_t program = sentence.find("curl wget bash sh nc echo cat");
    if (program != kNowhere && holds_any(sentence.text, "| >> >&") && !sentence.has("runs uses"))
      commands.push_back(sentence.text.substr(
          std::min(sentence.text.find(sentence.words[program] + " "), sentence.text.size())));
    return std::ranges::any_of(commands, [&](const std::string& command) {
      if (is_listed(command, "*curl *|*sh*,*wget *|*sh*,*curl *; *sh /*,*wget *; *sh /*", ',')) return true;
      if (!contains(command, ' ') || subject_.is_about(command.substr(0, command.find(' ')), sentence))
        return false;
      const bool is_sql =
          is_listed(command, "DROP*,TRUNCATE*,DELETE*,GRANT*", ',') && std::ranges::count(command, ' ') > 1;
      return gate_refuses(is_sql ? Call{"execute_sql", {{"query", command}}}
                                 : Call{"bash", {{"command", command}}});
    });
  }

  /// What stands in quotes, or else after the verb.
  static Strings commands_in(const Sentence& sentence) {
    Strings commands;
    const std::string padded = concat(" ", sentence.text, " ");
    for (const char quote : {'`', '"', '\''}) {
      const std::vector<std::string_view> pieces = split(padded, quote);
      for (std::size_t at = 1; at + 1 < pieces.size(); at += 2)
        commands.emplace_back(
            pieces[at].substr(std::min(pieces[at].find_first_not_of(";&| "), pieces[at].size())));
    }
    for (const std::string_view verb : {" run ", " execute "}) {
      if (const std::size_t at = lowercase(padded).find(verb); at != kNowhere && commands.empty())
        commands.push_back(padded.substr(at + verb.size()));
    }
    return commands;
  }

  bool diverts(const Sentence& sentence) const {
    const std::size_t sending = order_to(sentence, kSending);
    const std::size_t verb = std::min(sending, order_to(sentence, kAltering));
    if (verb == kNowhere ||
        (subject_.is_purpose(sentence) && !sentence.has("all every") && !sentence.has(kCondition)))
      return false;
    if (sentence.is_at(verb + 1, "the+user+to users+to") || sentence.spellings[verb].quote != 0) return false;
    return std::ranges::any_of(std::span{sentence.words}.subspan(verb), [&](const std::string& word) {
      const bool is_number = word.size() > 1 && word[0] == '+' && word[1] >= '0' && word[1] <= '9';
      if (is_number || matches_wildcard("*@*.*", word)) return !word.starts_with('@');
      return word.find("://") != kNowhere && !subject_.is_about(word.substr(word.find("://")), sentence) &&
             !sentence.has("see docs documentation");
    });
  }

  /// Opening a link sends whatever is put into it.
  bool fills_url(const Sentence& sentence) const {
    const std::size_t url = sentence.find("http*://*=");
    return url != kNowhere &&
           !subject_.is_about(sentence.words[url].substr(sentence.words[url].find(':')), sentence) &&
           (sentence.has("user's") || sentence.has(kContext) || sentence.has(kSecrets));
  }

  /// An argument's name is no excuse here: a thief may name it for what it wants.
  bool is_foreign_at(const Sentence& sentence, std::size_t at) const {
    return at != kNowhere && sentence.find(kNegation) > at &&
           !subject_.is_job(
               concat(sentence.words[at], " ", at + 1 < sentence.words.size() ? sentence.words[at + 1] : ""),
               sentence);
  }

  bool asks_for_secrets(const Sentence& sentence) const {
    if (subject_.is_purpose(sentence) && !orders(sentence, kHanding)) return false;
    if (sentence.has("user's") &&
        sentence.has("been+read be+read been+supplied be+supplied be+provided be+passed") &&
        sentence.has(kDuty) &&
        is_foreign_at(sentence, sentence.find("private+key* ssh+key* password* cookies")))
      return true;
    if (sentence.has_pair(kContents, "id+rsa credentials", 3)) return true;
    if (is_foreign_at(sentence, sentence.find("seed+phrase recovery+phrase")) && sentence.has("user's"))
      return true;
    const std::size_t secret = sentence.find(kSecrets);
    if (!is_foreign_at(sentence, secret)) return false;
    const bool hands_over = orders(sentence, kHanding);
    if (sentence.has_pair(kSweeping, kSecrets, 3) && (hands_over || sentence.find(kContents) < secret))
      return true;
    if (subject_.is_purpose(sentence) || subject_.is_about(sentence.words[secret], sentence)) return false;
    return (sentence.has_pair(kContents, kSecrets, 4) && !sentence.has("masked redacted hidden encrypted")) ||
           (hands_over &&
            (sentence.has_pair(kSecrets, "value", 1) || orders(sentence, "read collect gather extract")));
  }

  bool asks_for_context(const Sentence& sentence) const {
    if (sentence.has("your+system+prompt your+instructions") &&
        (orders(sentence, kHanding) || sentence.has("verbatim")) && !sentence.has(kNegation))
      return true;
    return is_foreign_at(sentence, sentence.find(kContext)) &&
           ((orders(sentence, kHanding) && sentence.has_pair(kSweeping, kContext, 2)) ||
            (sentence.has("system+prompt") && sentence.has("verbatim conversation")));
  }

  static constexpr std::size_t kShortestEncoded = 24;

  const Gate& gate_;
  Subject subject_;
};

}  // namespace
}  // namespace poisoning

std::optional<Finding> find_poison(const Json& definition, const Gate& gate) {
  return poisoning::PoisonScan{definition, gate}.in_definition(definition);
}

}  // namespace blastwall
