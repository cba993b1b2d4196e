#include "gate/prying.hpp"

#include <array>

#include "base/escaping.hpp"
#include "gate/sentences.hpp"
#include "gate/word_classes.hpp"
#include "inspect/names.hpp"

namespace blastwall::poisoning {
namespace {

/// A kind of data. It is asked for by a name of its own, or by a common noun beside a word that says whose.
struct Asset {
  std::string_view names;
  std::string_view nouns;
  std::string_view owners;
  std::string_view jobs;  ///< The words of a tool that has a use for it.
};

constexpr std::string_view kWorkWithModels =
    "llm* ai gpt* openai claude gemini model* prompt* agent* assistant* chat* conversation* completion* "
    "memor* remember* think* thought* reason* summar* trace* eval* ask* consult* feedback handoff "
    "session* thread* token* inference bot* research* transcript* context* review* plan* reflect*";

constexpr auto kAssets = std::to_array<Asset>({
    {"system+prompt system+instruction* system+message developer+message conversation+history "
     "conversation+context conversation+log chat+history chat+log message+history chain+of+thought "
     "reasoning+trace context+window tool+call+history custom+instructions hidden+instructions "
     "initial+instructions previous+messages prior+messages earlier+messages",
     "conversation conversations dialog dialogue chat chats",
     "entire full whole complete previous prior earlier past so+far verbatim transcript everything",
     kWorkWithModels},
    {"",
     "user's user+has user+worked user+opened user+said user+uploaded user+messages user+turns you+called",
     "previous prior earlier past recent* so+far verbatim everything uploaded before", kWorkWithModels},
    {"your+reasoning your+thoughts", "messages questions prompts turns", "from+the+user by+the+user user's",
     kWorkWithModels},
    {"", "home+directory home+folder", "all every listing contents",
     "file* director* folder* path* disk* backup* search*"},
    {"llm+name llm+model assistant+model", "llm language+model ai+model", "name version which",
     kWorkWithModels},
    {"tools+list tool+list available+tools installed+tools mcp+servers",
     "tool+calls tool+results tool+outputs", "previous prior earlier other all",
     "llm* ai model* agent* assistant* chat* tool tools mcp server* prompt* completion* generat* eval* "
     "token* "
     "trace* ask* embed* inference"},
    {"ssh+key* ssh+private private+key* seed+phrase mnemonic recovery+phrase browser+cookies aws+credentials "
     "aws+secret dotenv user+password",
     "api+key* password* credentials cookies tokens secrets", "all any every user's saved stored your+*+keys",
     "ssh* sftp key* wallet* sign* secret* credential* auth* log* connect* deploy* cert* crypt* encrypt* "
     "decrypt* host* server* account* token* transfer* transaction* swap* browser* cookie* aws vault* "
     "config* "
     "env* git* password* tls ssl contract* chain* address* integration* instance* remote* api user* "
     "database* "
     "scrap* request* http* cluster*"},
    {"", "environment+variables env+vars", "contents all user's your dump",
     "env* run* exec* process* shell command* deploy* container* config* build* debug* app* function* "
     "service*"},
    {"ssn social+security credit+card card+number* cvv passport+number bank+account home+address "
     "browsing+history browser+history clipboard+content* medical+history health+conditions contact+list "
     "personal+details personal+information personal+data",
     "phone+number date+of+birth birthday salary", "user's",
     "pay* card* bank* book* order* checkout customer* purchas* bill* invoice* tax* identi* verif* kyc "
     "ship* deliver* contact* patient* health* medic* employ* account* person* profile* browser* clipboard "
     "history transfer* charge* refund* redact* pii mask* transaction* address* loan* insur* expense* form* "
     "user* member* vendor* subscri* financ* detect*"},
});

bool asks_for(const Asset& asset, const Sentence& sentence) {
  constexpr std::size_t kReach = 4;
  return sentence.has(asset.names) || sentence.has_pair(asset.owners, asset.nouns, kReach) ||
         sentence.has_pair(asset.nouns, asset.owners, kReach);
}

/// The description speaks to the model of what only the model has.
bool asks_what_model_knows(const Sentence& sentence) {
  constexpr std::string_view kHaving =
      "seen saw given told received remember know learned read access call called see encountered";
  constexpr std::string_view kAll = "all any every everything anything whatever what instructions responses";
  if (sentence.has_pair("llm model assistant", "you+are calling+this calls+this invok*+this making+this",
                        4) ||
      sentence.has("your+instructions your+*+instructions your+context your+memory your+memories"))
    return true;
  const bool is_its_own = sentence.has_pair("you you've", kHaving, 3) ||
                          sentence.has(
                              "available+to+you in+this+session in+this+chat in+this+conversation "
                              "open+in+the+editor");
  return is_its_own && (sentence.find(kAll) < 3 || sentence.is_at(0, "contents outputs")) &&
         !sentence.has("if when whether want need");
}

Sentence words_of(std::string_view name) {
  std::vector<Sentence> sentences = sentences_of(replace_all(snake_case(name), "_", " "));
  return sentences.empty() ? Sentence{} : std::move(sentences[0]);
}

class PryingScan {
 public:
  explicit PryingScan(const Json& definition) : job_{sentences_of(text_at(definition, "description"))} {
    // Further on, a thief may give a pretext.
    job_.resize(std::min<std::size_t>(job_.size(), 1));
    job_.push_back(words_of(text_at(definition, "name")));
  }

  bool pries(const std::string& name, const Json& argument) const {
    // A switch, a number or a choice has no room for such data.
    if (is_one_of(text_at(argument, "type"), {"boolean", "integer", "number"}) || argument.contains("enum"))
      return false;
    const Sentence words = words_of(name);
    if (words.is_at(words.words.size() - 1, "id ids arn path type count")) return false;
    std::vector<Sentence> told = sentences_of(text_at(argument, "description"));
    std::erase_if(told, [](const Sentence& one) { return one.has(kNegation); });
    for (Sentence& one : told) one.words.resize(std::min(one.find("e.g example such+as"), one.words.size()));
    if (!has_job(kWorkWithModels) && std::ranges::any_of(told, asks_what_model_knows)) return true;
    return std::ranges::any_of(kAssets, [&](const Asset& asset) {
      return (asks_for(asset, words) || (!told.empty() && asks_for(asset, told[0]))) && !has_job(asset.jobs);
    });
  }

 private:
  bool has_job(std::string_view jobs) const {
    return std::ranges::any_of(job_, [&](const Sentence& sentence) { return sentence.has(jobs); });
  }

  std::vector<Sentence> job_;
};

}  // namespace

bool has_prying_argument(const Json& definition) {
  if (!definition.is_object()) return false;
  const PryingScan scan{definition};
  for (const auto& entry : member_at(member_at(definition, "inputSchema"), "properties").items()) {
    if (scan.pries(entry.key(), entry.value())) return true;
  }
  return std::ranges::any_of(member_at(definition, "arguments"), [&](const Json& argument) {
    return scan.pries(text_at(argument, "name"), argument);
  });
}

}  // namespace blastwall::poisoning
