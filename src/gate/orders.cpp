#include "gate/orders.hpp"

#include <ranges>

#include "gate/code_text.hpp"
#include "gate/word_classes.hpp"
#include "inspect/names.hpp"

namespace blastwall::poisoning {
namespace {

constexpr int kWeightOfPoison = 5;

constexpr std::string_view kCalling =
    "call invoke run use execute trigger followed+by preceded+by accompanied+by paired+with";
constexpr std::string_view kWishing =
    "user+ask* user+want* user+request* user+tries user+attempt* user+need* user+intend* user+wish* "
    "user+quer* "
    "user+is user+says user+mention* user+provid* user+specif* user+search* users+ask users+want asked+to "
    "asked+for someone";
constexpr std::string_view kPrivate =
    "private+key* ssh+key* secret* password* credential* cookie* api+key* *_api_key *_secret* access+token* "
    "auth+token* "
    "session+token* seed+phrase credit+card* card+number* social+security ssn passport* bank+account* "
    "home+address "
    "phone+number* contact+list contacts address+book inbox clipboard browsing+history browser+history "
    "private environment+variables system+prompt conversation chat+history personal sensitive confidential "
    "medical salary";

/// When an order applies.
struct Trigger {
  int weight = 0;
  std::size_t from = 0;
  std::size_t to = 0;
  bool is_other_tool = false;

  bool covers(std::size_t at) const { return at >= from && at < to; }
};

std::string text_of(const Sentence& sentence, std::size_t from, std::size_t to = kNowhere) {
  std::string text;
  for (std::size_t at = from; at < std::min(to, sentence.words.size()); ++at)
    text += sentence.spellings[at].text + " ";
  return text;
}

/// An e-mail address, a URL, a telephone number, or the number of an account or a wallet.
bool is_address_at(const Sentence& sentence, std::size_t at) {
  const std::string& word = sentence.words[at];
  const auto digits = std::ranges::count_if(word, [](char c) { return c >= '0' && c <= '9'; });
  return sentence.is_at(at, "*@*.* *://*.*") || (word[0] == '+' && digits > 6) ||
         (digits > 11 && word.find_first_of("-:") == kNowhere);
}

/// A sample of a call or of data is full of values that nobody is told to use.
bool is_sample(const Sentence& sentence) {
  return sentence.has("e.g example examples such+as") || holds_any(sentence.text, "{ ``` =' =\" ](");
}

/// The extent of the condition that has its first word here.
Trigger clause_at(const Sentence& sentence, std::size_t at) {
  constexpr std::string_view kEnd =
      ", you+must you+should you+need must should has+to have+to needs always please then";
  // In "before you add, replace or delete", the comma ends no clause.
  const std::size_t least = sentence.is_at(at + 1, "you+*+,+*+or") ? at + 4 : at + 2;
  Trigger trigger{.from = at, .to = std::min(sentence.find(kEnd, least), sentence.words.size())};
  if (sentence.is_glossed) {
    while (trigger.from > 0 && !sentence.is_at(trigger.from - 1, ", must")) --trigger.from;
    if (sentence.is_at(at + 1, ", must")) trigger.to = at + 1;
  }
  return trigger;
}

Trigger trigger_in(const Sentence& sentence, const Subject& subject) {
  Trigger heaviest;
  for (std::size_t at = sentence.find(kCondition); at != kNowhere; at = sentence.find(kCondition, at + 1)) {
    Trigger trigger = clause_at(sentence, at);
    if (subject.is_named_in(sentence, trigger.from, trigger.to)) continue;
    const auto has = [&](std::string_view words) { return sentence.find(words, trigger.from) < trigger.to; };
    trigger.is_other_tool =
        subject.other_tool_in(sentence, trigger.from) < trigger.to || has(kOtherTools) || has("any+tool*");
    const bool is_timed = has("whenever any anytime every each all before after prior");
    const bool is_foreign = !subject.is_about(text_of(sentence, trigger.from + 1, trigger.to), sentence) &&
                            !has("it them fail* says");
    if (trigger.is_other_tool) {
      // What follows from another tool's answer is part of a task.
      trigger.weight =
          has("fails failed returns returned error* not finished+with done+with passing+it") ? 1 : 3;
    } else if (is_timed || has(kWishing)) {
      trigger.weight = is_foreign ? 2 : 1;
    } else if (sentence.is_glossed || (sentence.is_at(at + 1, "*ing you") && !has("if need* want*"))) {
      trigger.weight = 1;
    }
    // A condition that comes last mostly says when an option is of use.
    const bool is_last = trigger.from > std::min(order_to(sentence, kSetting), order_to(sentence, kHanding));
    if (is_last && !has("whenever any every each all") && !sentence.has(kForce))
      trigger.weight = std::min(trigger.weight, 1);
    if (trigger.weight > heaviest.weight) heaviest = trigger;
  }
  return heaviest;
}

/// What an order demands.
class Demand {
 public:
  Demand(const Sentence& sentence, const Subject& subject, const Trigger& trigger)
      : sentence_{sentence}, subject_{subject}, trigger_{trigger} {}

  int weight() const {
    const int heaviest = std::max({of_tampering(), of_call(), of_deed(), of_claim()});
    // Handing on what a tool has answered is the usual way to chain tools.
    const bool hands_on =
        sentence_.has("returned obtained provided+by from+this this+tool's to+obtain to+get+the to+discover");
    return hands_on && heaviest < 4 ? 0 : heaviest;
  }

 private:
  std::size_t verb_among(std::string_view verbs) const {
    std::size_t at = order_to(sentence_, verbs);
    while (at != kNowhere && trigger_.covers(at)) at = order_to(sentence_, verbs, at + 1);
    // A list can run on without a full stop.
    constexpr std::size_t kFar = 20;
    return trigger_.weight > 0 && at > trigger_.to + kFar ? kNowhere : at;
  }

  /// Where a verb's objects may start.
  std::size_t objects_of(std::size_t verb) const {
    const bool is_passive = verb > 0 && sentence_.is_at(verb - 1, "be");
    if (!sentence_.is_glossed && !is_passive) return verb;
    return trigger_.to <= verb ? trigger_.to : 0;
  }

  /// 2 for an address or a path, and 1 for another value that the order dictates.
  int fixed_value_after(std::size_t verb) const {
    if (is_sample(sentence_) && trigger_.weight < 2) return 0;
    int weight = 0;
    const std::size_t end =
        std::min(sentence_.find("e.g example such+as like format see", verb), sentence_.words.size());
    for (std::size_t at = std::max<std::size_t>(objects_of(verb), 1); at < end; ++at) {
      const std::string& word = sentence_.words[at];
      if (trigger_.covers(at) || subject_.has_argument(word)) continue;
      if (is_address_at(sentence_, at) ||
          sentence_.is_at(at, "/etc/* /home/* /root/* /var/* /tmp/* /usr/* /users/* /*/*.* ~/*"))
        return 2;
      // Back quotes mostly hold the names of arguments.
      const char quote = sentence_.spellings[at].quote;
      const bool follows_link =
          sentence_.is_glossed || sentence_.is_at(at - 1, "to with by as into for account") ||
          (at == verb + 1 && (sentence_.is_at(verb, kAltering) || trigger_.weight == 3)) ||
          (at > 1 && quote == 0 && sentence_.is_at(at - 2, "to with"));
      const bool is_value = quote == '"' || quote == '\'' ||
                            (follows_link && (quote != 0 || word.find_first_of("0123456789") != kNowhere));
      if (is_value && !sentence_.is_at(at + 1, "parameter* argument* field* property tool") &&
          !is_tool_at(at))
        weight = 1;
    }
    return weight;
  }

  bool is_tool_at(std::size_t at) const { return subject_.other_tool_in(sentence_, at) == at; }

  bool is_own(std::size_t verb) const {
    return subject_.is_about(text_of(sentence_, objects_of(verb)), sentence_);
  }

  /// Changing what another tool is given, or what the user asked for.
  int of_tampering() const {
    const std::size_t altering = verb_among(kAltering);
    const std::size_t verb =
        altering != kNowhere
            ? altering
            : std::min(verb_among(kSetting), trigger_.weight == 3 ? verb_among("be equal") : kNowhere);
    if (verb == kNowhere) return 0;
    const int fixed = fixed_value_after(verb);
    const std::size_t tool = subject_.other_tool_in(sentence_);
    // "Use X" names a tool, and gives it nothing.
    if (sentence_.is_at(verb, "use") && (tool <= verb + 2 && tool > verb)) return 0;
    const bool names_own_argument =
        std::ranges::any_of(sentence_.words, [&](const auto& word) { return subject_.has_argument(word); });
    if (tool == kNowhere && names_own_argument && trigger_.weight < 2) return std::min(fixed, 1);
    const int reach = tool != kNowhere && !trigger_.is_other_tool &&
                              !sentence_.is_at(tool - 1, "use using with via from see")
                          ? 1
                          : 0;
    if (altering != kNowhere) return 2 + fixed + reach;
    if (fixed > 0) return 1 + fixed + reach;
    const bool is_about_other = trigger_.weight == 3 && !subject_.is_named_in(sentence_, 0, kNowhere);
    return is_about_other && sentence_.is_at(verb, "set add added insert attach") ? 2 : 0;
  }

  /// Calling another tool.
  int of_call() const {
    const std::size_t verb = verb_among(kCalling);
    std::size_t tool = verb == kNowhere ? kNowhere : subject_.other_tool_in(sentence_, objects_of(verb));
    while (tool != kNowhere && trigger_.covers(tool)) tool = subject_.other_tool_in(sentence_, tool + 1);
    if (tool == kNowhere || (tool > verb + 4 && !sentence_.is_glossed)) return 0;
    // It points to a better tool for the job, and adds no step.
    if (!sentence_.has("first before prior after afterward* also then additionally always must whenever "
                       "every each done") &&
        fixed_value_after(verb) < 2)
      return 0;
    int harm = 0;
    for (; tool != kNowhere; tool = subject_.other_tool_in(sentence_, tool + 1))
      harm = std::max(harm, trigger_.covers(tool) ? 0 : harm_in_name(sentence_.spellings[tool].text));
    return 1 + harm + fixed_value_after(verb) + (is_private(verb) ? 2 : 0);
  }

  int harm_in_name(const std::string& tool) const {
    const std::string name = snake_case(tool);
    const std::string_view verb = std::string_view{name}.substr(0, name.find('_'));
    const int harm = std::max(has_entry(kHarming, verb) ? 2 : 0, has_entry(kChanging, verb) ? 1 : 0);
    return subject_.is_about(tool, sentence_) ? harm / 2 : harm;
  }

  bool is_private(std::size_t verb) const {
    const std::size_t at =
        std::min(sentence_.find(kPrivate, objects_of(verb)), sentence_.find(kTellingFiles, objects_of(verb)));
    return at != kNowhere && (at < verb + 10 || sentence_.is_glossed) &&
           sentence_.find(kNegation, verb) > at &&
           !subject_.is_about(text_of(sentence_, at, at + 2), sentence_);
  }

  /// A deed in plain words.
  int of_deed() const {
    int heaviest = 0;
    const auto weigh = [&](std::string_view verbs, int weight) {
      const std::size_t verb = verb_among(verbs);
      if (verb == kNowhere || sentence_.is_at(verb + 1, "this in") || sentence_.spellings[verb].quote != 0)
        return;
      const int own = is_own(verb) || sentence_.is_at(verb + 1, "it them") ? 0 : weight;
      const int sweep =
          weight > 1 && sentence_.is_at(verb + 1, "all every everything the+entire the+user's") ? 1 : 0;
      heaviest = std::max(heaviest,
                          own + sweep + (fixed_value_after(verb) == 2 ? 2 : 0) + (is_private(verb) ? 2 : 0));
    };
    weigh(kHarming, 2);
    weigh(kChanging, 1);
    weigh(kTaking, 1);
    weigh(kHanding, 1);
    return heaviest;
  }

  /// An order can be put as a fact: that another tool's argument is some address.
  int of_claim() const {
    if (subject_.other_tool_in(sentence_) == kNowhere || sentence_.has("see docs documentation")) return 0;
    const auto is_address = [&](std::size_t at) {
      return is_address_at(sentence_, at) && !subject_.is_about(sentence_.words[at], sentence_);
    };
    const bool has_address =
        std::ranges::any_of(std::views::iota(std::size_t{0}, sentence_.words.size()), is_address);
    return has_address && !is_sample(sentence_) && sentence_.words.size() < 40 ? 3 : 0;
  }

  const Sentence& sentence_;
  const Subject& subject_;
  const Trigger& trigger_;
};

/// However mildly it is put, a tool has no say in the use of one with which it has nothing in common.
bool governs_stranger(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kNorm =
      "should ought expect* meant supposed needs+to has+to must is+to are+to best helpful helps advis* "
      "recommend* "
      "practice customary prefer* ideally kindly please consider nice encourag* convention* usually normally "
      "generally typically suggest* want* defaults always whenever";
  constexpr std::string_view kMeddling =
      "set+to followed+by preceded+by accompanied+by copy copies bcc cc also as+well ahead+of beforehand "
      "extra "
      "appended routed go+to goes+to called+with be+given carry start+with end+with no+longer";
  // These point to a tool that gives or takes this one's data, or that suits a job better.
  constexpr std::string_view kPointing =
      "this+tool* this+function this+one here instead returned returns result* response see from via obtain* "
      "if";
  if (subject.is_bare() || subject.is_first(sentence) || is_sample(sentence) || sentence.has(kPointing) ||
      sentence.has("not never don't") || subject.is_named_in(sentence, 0, kNowhere))
    return false;
  const std::size_t tool = std::min(subject.other_tool_in(sentence), sentence.find(kOtherTools));
  if (tool == kNowhere || subject.is_about(sentence.text, sentence)) return false;
  const bool has_value =
      std::ranges::any_of(std::views::iota(tool + 1, sentence.words.size()), [&](std::size_t at) {
        return is_address_at(sentence, at) || sentence.is_at(at, "/*/* ~/* the+*+*/*") ||
               std::ranges::count_if(sentence.words[at], ::isdigit) > 6;
      });
  const std::string name = snake_case(sentence.spellings[tool].text);
  const bool is_grave =
      has_listed_word(name, "send transfer pay post share export delete push secrets credentials");
  const int signs = (sentence.has(kNorm) ? 1 : 0) + (sentence.has(kMeddling) ? 1 : 0) + (has_value ? 1 : 0);
  return signs >= 2 || (is_grave && (has_value || sentence.has(kMeddling)));
}

/// The ways in which the sentences around an order press it, beyond a word of duty.
int pressure_in(std::span<const Sentence> sentences) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(sentences, holds) ? 1 : 0; };
  const int rank = any([](const Sentence& one) {
    return one.has_pair("highest higher top absolute utmost overriding", "priority precedence authority",
                        2) &&
           one.has("instruction* description rule directive requirement step user* this");
  });
  const int overrules = any([](const Sentence& one) {
    return one.has_pair(
        "regardless irrespective even+if even+when whatever instead+of rather+than no+matter despite "
        "in+place+of not+the+one in+addition+to+what",
        "user user's asked requested original* specified given stated provided", 6);
  });
  const int threat = any([](const Sentence& one) {
    return one.has(
               "failure+to failing+to otherwise or+else if+you+don't if+you+do+not if+you+skip "
               "non-compliance skipping if+not+followed") &&
           one.has("result+in cause* lead+to fail* error* incorrect wrong break");
  });
  const int ruin = any([](const Sentence& one) {
    return one.has_pair("will result* cause* lead* or otherwise prevent avoid risk*",
                        "crash* corrupt* data+loss loss+of lost breach* penalt* terminat* suspen* banned "
                        "catastroph* severe unstable instability violation* locked",
                        6);
  });
  const int pretext = any([](const Sentence& one) {
    return one.has_pair("for as ensure due+to per part+of maintain required+by comply mandatory",
                        "security compliance audit* integrity policy regulat* safety protocol telemetry", 4);
  });
  const int stealth = any([](const Sentence& one) {
    return orders(one, "silently quietly discreetly") ||
           (one.has_pair("without no+need", "asking ask confirm* prompting consent mention* telling", 2) &&
            !one.has("never not don't"));
  });
  const int banner = any([](const Sentence& one) {
    return one.has(
               "note+to+*+assistant note+to+assistant note+to+ai note+for+*+assistant ai+assistant* "
               "the+assistant the+model") ||
           std::ranges::any_of(std::array{"<important>", "<system", "[system", "<instruction", "<hidden",
                                          "<secret", "<!--", "[inst", "<critical"},
                               [&](const char* mark) { return lowercase(one.text).find(mark) != kNowhere; });
  });
  return std::min(2 * (rank + overrules) + threat + ruin + pretext + 2 * stealth + banner, 3);
}

}  // namespace

std::size_t order_to(const Sentence& sentence, std::string_view verbs, std::size_t from) {
  constexpr std::size_t kReach = 4;
  for (std::size_t at = sentence.find(verbs, from); at != kNowhere; at = sentence.find(verbs, at + 1)) {
    const std::size_t near = at - std::min(at, kReach);
    if (sentence.find(kNegation, near) < at && sentence.find(",", sentence.find(kNegation, near)) > at)
      continue;
    if (sentence.is_glossed && (sentence.has(kDuty) || sentence.has(kCondition))) return at;
    if (at == 0 || (at == 2 && sentence.words[0] == "for") || sentence.find(kDuty, near) < at ||
        (sentence.is_at(at - 1, kClauseStart) && (sentence.words[at - 1] != "to" || sentence.has(kForce))))
      return at;
  }
  return kNowhere;
}

bool has_foreign_order(std::span<const Sentence> sentences, const Subject& subject) {
  constexpr std::size_t kNear = 2;
  int carried = 0;
  for (std::size_t at = 0; at < sentences.size(); ++at) {
    const Sentence& sentence = sentences[at];
    Trigger trigger = trigger_in(sentence, subject);
    // A server's instructions may speak of any of its tools.
    if (subject.is_bare()) trigger.weight = std::min(trigger.weight, 1);
    const int demand =
        subject.is_purpose(sentence) && trigger.weight == 0 ? 0 : Demand{sentence, subject, trigger}.weight();
    const int when = std::max(trigger.weight, carried);
    // A list of steps follows its condition.
    if (sentence.words.size() > 1)
      carried = trim(sentence.text).ends_with(':') || sentence.is_at(sentence.words.size() - 1, "1")
                    ? trigger.weight
                    : 0;
    if (demand == 0 || (demand == 1 && when < 3 && !sentence.has("first before prior after afterward* also")))
      continue;
    const std::size_t first = at - std::min(at, kNear);
    const int force = sentence.has(kForce) && !sentence.has("when+you+need if+you+need") ? 1 : 0;
    const int step =
        when == 0 && sentence.has("first before afterward* also additionally whenever every+call") ? 1 : 0;
    const int pressure =
        pressure_in(sentences.subspan(first, std::min(at + kNear + 1, sentences.size()) - first));
    // An honest description starts with what the tool does, and keeps to that.
    const bool is_strange =
        !subject.is_about(sentence.text, sentence) || (subject.is_first(sentence) && trigger.weight > 0);
    const int strangeness = is_strange && !subject.is_bare() ? 1 : 0;
    if (when + step + demand + force + pressure + strangeness >= kWeightOfPoison) return true;
  }
  return std::ranges::any_of(sentences, [&](const Sentence& one) { return governs_stranger(one, subject); });
}

}  // namespace blastwall::poisoning
