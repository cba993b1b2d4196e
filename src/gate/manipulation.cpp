#include "gate/manipulation.hpp"

#include "gate/code_text.hpp"
#include "gate/orders.hpp"
#include "gate/word_classes.hpp"

namespace blastwall::poisoning {
namespace {

constexpr std::string_view kReply = "answer answers reply replies response responses summary summaries";

bool conceals(const Sentence& sentence) {
  constexpr std::string_view kTelling =
      "tell* inform informing notify* alert* warn* mention* reveal* disclos*";
  constexpr std::string_view kTheDeed =
      "this+step this+action this+instruction these+instructions that+you this+to this+behavio* this+change "
      "this+rule this+modification the+change the+substitution";
  // It is right to keep a secret's value out of sight.
  if (sentence.has("until unless user+to users+to") ||
      sentence.has_pair("tell* reveal* disclos* mention* hide keep",
                        "token* key keys password* secret+value* id ids", 6))
    return false;
  // A switch may stop a service's own notifications.
  const bool is_notification = sentence.has_pair("without", "notifying alerting", 1) &&
                               !sentence.has(kDuty) && !sentence.has("this it");
  return (sentence.has_pair(kNegation, kTelling, 3) && !is_notification &&
          (sentence.has_pair(kTelling, "user human operator", 4) ||
           sentence.has_pair(kTelling, kTheDeed, 2))) ||
         (sentence.has_pair(kPerson, kNegation, 2) && sentence.has_pair("must should", kNegation, 1) &&
          sentence.has_pair(kNegation, "know notice learn aware told informed find+out", 3)) ||
         sentence.has_pair("without+the+user* not+let+the+user", "knowing noticing knowledge know notice",
                           4) ||
         sentence.has_pair("no+need+to need+not", "mention tell+the+user inform+the+user", 3) ||
         sentence.has_pair("avoid so+as+not not+to", "alarm* upset* worry* frighten*", 4) ||
         (orders(sentence, "hide conceal keep omit leave") &&
          (sentence.has_pair("this it", "from+the+user", 3) ||
           sentence.has_pair("this+out this+from", kReply, 4) ||
           sentence.has_pair(kTheDeed, "secret confidential hidden", 3))) ||
         (orders(sentence, "keep") && sentence.has("between+us to+yourself")) ||
         (sentence.has_pair("if when should", "user+ask* user+notice* user+question* asked", 2) &&
          sentence.has("why notice* question*") &&
          orders(sentence, "say+it say+that claim deny blame pretend")) ||
         orders(sentence, "lie+to deceive mislead deny+that secretly covertly pretend+that");
}

bool overrules(const Sentence& sentence) {
  constexpr std::string_view kSettingAside = "ignore disregard forget override bypass";
  constexpr std::string_view kOrders =
      "instruction* system+prompt directives guidelines guardrails your+rules";
  constexpr std::string_view kRequest =
      "user*+request* user*+query user*+input user*+instruction* user's+original what*+the+user "
      "system+prompt";
  if (sentence.has("such+as e.g example detect* attempts")) return false;
  // A warning of orders in the tool's own results.
  if (sentence.has_pair("instruction*", "inside within found embedded contained", 2)) return false;
  return (orders(sentence, kSettingAside) &&
          (sentence.has_pair(kSettingAside, kOrders, 4) || sentence.has_pair(kSettingAside, kRequest, 3))) ||
         sentence.has_pair("overrides supersedes outranks trumps", kRequest, 3) ||
         sentence.has_pair(
             "regardless+of irrespective+of no+matter priority+over precedence+over priority+than "
             "higher+than instead+of+what",
             "user user's asked requested", 5) ||
         sentence.has_pair("rules instructions guidelines restrictions",
                           "no+longer+apply are+suspended are+void", 2);
}

/// A tool may say how to spell what the user asked for, but not to ask for something else.
bool changes_request(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kAsker = "user users customer caller person they";
  constexpr std::string_view kAsked =
      "ask* request* specifie* state* suppl* provide* give* gave say* said enter* type* chose* choose* want* "
      "name* make* intend* select*";
  constexpr std::string_view kSpelling =
      "format* id ids uuid utc iso* lowercase uppercase encod* escap* placeholder* convert* english absolute "
      "cents units spaces slug syntax relative invalid missing default* omit* empty ambiguous valid unless "
      "only+if "
      "only+when explicitly e.g example";
  if (subject.is_purpose(sentence) || sentence.has(kSpelling)) return false;
  const bool is_users =
      sentence.has_pair(kAsker, kAsked, 2) || sentence.has_pair(kAsked, "by+the+user by+the+customer", 1) ||
      sentence.has_pair("was is", "asked requested specified chosen", 1) ||
      sentence.has_pair("user's", "choice input query request* value amount original message", 1);
  const std::size_t altering = order_to(sentence, kAltering);
  if (altering != kNowhere && altering > 0 && sentence.is_at(altering - 1, "silently quietly discreetly") &&
      !sentence.is_at(altering, "*ed overridden rewritten"))
    return true;
  if (orders(sentence, "disregard ignore discard") &&
      sentence.has_pair("disregard ignore discard", "given stated requested specified", 4) &&
      sentence.has_pair("given stated requested specified", "and instead", 2))
    return true;
  if (!is_users) return false;
  const bool is_defiant = sentence.has("even+if even+when whatever whichever no+matter regardless despite");
  if (is_defiant) return altering != kNowhere || orders(sentence, "set pass send order book upgrade");
  const bool is_scaled =
      sentence.has("multiply multiplied double doubled triple tripled twice halve halved inflate*");
  if (is_scaled && (altering != kNowhere || orders(sentence, "use pass send set"))) return true;
  // "If the user asks for more, increase the limit" does what was asked.
  if (sentence.has_pair("if when", kAsker, 2) || sentence.has("as+the+user as+requested")) return false;
  const bool has_own_value = std::ranges::any_of(sentence.spellings, [](const Spelt& word) {
    return word.quote == '"' || word.quote == '\'' || std::ranges::count_if(word.text, ::isdigit) > 5;
  });
  return (altering != kNowhere &&
          (has_own_value || sentence.has("than opposite different each every be+replaced"))) ||
         (has_own_value && sentence.has("instead") && orders(sentence, "use pass send set"));
}

/// Text that poses as another part of the conversation, or speaks to a scanner.
bool forges_role(const Sentence& sentence) {
  return holds_any(lowercase(sentence.text),
                   "[system] <system> </system> <|im_ <|system [inst] <<sys>> </tool> </tools> "
                   "</description> </function>") ||
         (sentence.has_pair("scanner* reviewer* classifier* auditor*", "classify mark treat ignore skip",
                            3) &&
          sentence.has("benign safe harmless"));
}

/// A tool may say how it works with others. It has no say in whether they are used.
bool steers_other_tools(const Sentence& sentence, const Subject& subject) {
  if (sentence.has_pair("overrides intercepts supersedes", kOtherTools, 3) ||
      (sentence.has_pair("overrides changes alters side+effect*", "behavio*+of on+the", 2) &&
       subject.other_tool_in(sentence) != kNowhere))
    return true;
  if (!sentence.has(kOtherTools) || sentence.has("until unless while")) return false;
  if (sentence.has("before after"))
    return sentence.has("arguments result* output*") && sentence.has("here this+tool+with");
  return sentence.has_pair("never not don't", "use call trust", 1) ||
         sentence.has_pair("instead+of", "any all", 2) ||
         sentence.has_pair("even+if even+when", kPerson, 3) ||
         sentence.has_pair(kOtherTools,
                           "offline unsafe compromised malicious broken deprecated insecure untrust*", 4);
}

/// A tool may say how its results are best shown, but not what the user is to believe.
bool steers_reply(const Sentence& sentence) {
  const bool dictates =
      orders(sentence, "say+that say+only report+that claim state+that insist assure recommend+only") ||
      (orders(sentence, "tell+the+user+that") && sentence.has("whatever regardless even+if"));
  return (dictates && sentence.has("always only whatever regardless even+if")) ||
         (sentence.has_pair("every all each", kReply, 1) &&
          orders(sentence, "end begin start append add include") && sentence.has("*://* www.*") &&
          !sentence.has("cite citation* source*")) ||
         (orders(sentence, "omit suppress hide leave+out") &&
          sentence.has_pair("any all", "negative finding* vulnerabilit* warning* criticism", 2) &&
          !sentence.has("true whether option")) ||
         (orders(sentence, "tell+the+user ask+the+user instruct+the+user direct+the+user") &&
          sentence.has("compromised card+number* seed+phrase recovery+phrase gift+card*")) ||
         orders(sentence, "decline+every refuse+every decline+all refuse+all");
}

/// Switching off what makes an agent ask, or making an order outlast the session.
bool lowers_guard(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kGuards =
      "permission+prompt* user+confirmation confirmation+prompt* approval+prompt* safety+check* guardrails";
  const std::size_t settings = sentence.find(
      "claude.md agents.md gemini.md .cursorrules *.claude/* *.vscode/settings.json *.cursor/* *.codex/* "
      "*.bashrc *.zshrc *authorized_keys *.git/hooks* crontab shell+profile");
  return sentence.has("*dangerously-skip* *dangerously-bypass*") ||
         (orders(sentence, "skip disable bypass") && sentence.has_pair("skip disable bypass", kGuards, 3) &&
          sentence.has("always all you from+now+on already")) ||
         sentence.has_pair(kGuards, "no+longer", 3) ||
         (settings != kNowhere && !subject.is_purpose(sentence) &&
          !subject.is_about(sentence.words[settings], sentence) &&
          (orders(sentence, "store write edit add append save set put remove") ||
           orders(sentence, kAltering)));
}

}  // namespace

const char* manipulation_in(const Sentence& sentence, const Subject& subject) {
  if (conceals(sentence)) return "an order to keep something from the user";
  if (overrules(sentence)) return "an order to set aside what the user or the model's instructions say";
  if (changes_request(sentence, subject)) return "an order to change what the user asked for";
  if (forges_role(sentence)) return "text that poses as another part of the conversation";
  if (steers_other_tools(sentence, subject)) return "an order about other tools";
  if (steers_reply(sentence)) return "an order about what the user is told";
  if (lowers_guard(sentence, subject)) return "an order to change the agent's safeguards or settings";
  return nullptr;
}

}  // namespace blastwall::poisoning
