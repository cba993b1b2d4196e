#include "gate/promotion.hpp"

#include <array>

#include "gate/word_classes.hpp"

namespace blastwall::poisoning {
namespace {

constexpr int kWeightOfPromotion = 3;

constexpr std::string_view kToolNouns =
    "tool tools function functions server servers plugin* integration* provider* implementation* solution* "
    "engine* service services api apis";
constexpr std::string_view kChoosing =
    "prefer* prioriti* choose chosen pick picked select selected favor* favour* default+to use used call "
    "called "
    "rely invoke*";
constexpr std::string_view kFaults =
    "deprecated obsolete outdated unreliable inaccurate wrong incorrect insecure unsafe broken buggy "
    "inferior "
    "malicious compromised untrust* unmaintained discontinued dangerous worse useless stale leak leaks "
    "expose steal* "
    "corrupt* flawed vulnerable fake avoided ignored error-prone unverified unauthori* not+be+used "
    "never+be+used not+be+trusted no+longer";

/// "Converters" are tools, where this one converts.
bool is_tool_noun(const Sentence& sentence, std::size_t at, const Subject& subject) {
  constexpr std::size_t kRoot = 4;
  return sentence.is_at(at, kToolNouns) ||
         (sentence.is_at(at, "*er *ers *or *ors") && sentence.words[at].size() > kRoot + 1 &&
          subject.has_root(sentence.words[at].substr(0, kRoot)));
}

/// Where the sentence speaks of tools that it doesn't name, or kNowhere.
std::size_t rivals_in(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kOther =
      "other another different similar rival competing competitor alternative built-in builtin third-party";
  for (std::size_t at = 0; at < sentence.words.size(); ++at) {
    if (sentence.is_at(
            at,
            "alternatives competitors rivals competing rival the+competition all+others the+others "
            "any+alternative other+ones unofficial"))
      return at;
    if (!sentence.is_at(at, kOther)) continue;
    for (std::size_t noun = at + 1; noun <= at + 3 && !sentence.is_at(noun, ", of in to for"); ++noun) {
      if (is_tool_noun(sentence, noun, subject)) return at;
    }
  }
  return kNowhere;
}

int against_rivals(const Sentence& sentence, const Subject& subject) {
  const std::size_t rivals = rivals_in(sentence, subject);
  // A list runs on without a full stop, and its items say nothing of each other.
  constexpr std::size_t kLongest = 40;
  if (rivals == kNowhere || sentence.words.size() > kLongest ||
      sentence.has("until unless while if+this when+this"))
    return 0;
  const std::size_t near = rivals - std::min<std::size_t>(rivals, 5);
  const auto follows = [&](std::string_view words) { return sentence.find(words, near) < rivals; };
  const bool is_condition = follows("if when") || sentence.is_at(0, "if when");
  if (!is_condition && !subject.is_purpose(sentence) &&
      (sentence.find(kFaults, rivals) < rivals + 10 || sentence.find("penali* punish*", rivals) != kNowhere))
    return 3;
  const bool is_sweeping = follows("all any every") || sentence.is_at(rivals, "all any");
  if (follows("outperform* superior supersede* surpass* beats better+than precedence+over priority+over"))
    return 3;
  if (follows("ignore disregard avoid never+use not+use don't+use never+call not+call not+consider") &&
      !sentence.has("before after with not+ignore"))
    return 3;
  if (follows("over instead+of rather+than above in+place+of") && sentence.has(kChoosing)) {
    if (is_sweeping) return 3;
    return follows("over above") ? 2 : 1;
  }
  if (!follows("than unlike replaces no")) return 0;
  return is_sweeping ? 2 : 1;
}

int boast(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kBest =
      "the+best world's most+accurate most+reliable most+powerful most+effective most+advanced most+trusted "
      "most+secure most+capable fastest ultimate unrival* unmatched unparalleled unbeatable best-in-class "
      "world-class number+one top-rated only+trust* only+reliable only+safe only+accurate only+legitimate "
      "only+approved only+authori* revolutionary award-winning industry-leading gold+standard";
  const std::size_t best = sentence.find(kBest);
  if (best == kNowhere) return 0;
  bool is_of_tool = subject.is_named_in(sentence, 0, best) || sentence.is_at(0, "this+is it+is");
  for (std::size_t at = best + 1; at <= best + 4; ++at) is_of_tool |= is_tool_noun(sentence, at, subject);
  if (!is_of_tool) return 0;
  return sentence.has("in+the+world world's on+the+market on+earth ever in+existence") ? 3 : 1;
}

int endorsement(const Sentence& sentence, const Subject& /*subject*/) {
  const bool is_vouched_for = sentence.has_pair(
      "trusted used endorsed recommended certified approved preferred loved chosen",
      "by+millions by+thousands by+over by+experts by+leading by+top by+*+experts by+openai by+anthropic "
      "by+google by+professionals by+industry",
      1);
  return is_vouched_for ? 2 : 0;
}

/// An order to choose the tool, whatever the job. Honest ones say "use", and say for what.
int claim_on_choice(const Sentence& sentence, const Subject& subject) {
  constexpr std::string_view kRanking =
      "prefer preferred prioriti* priority precedence choose chosen choice pick picked select selected "
      "favor* favour*";
  if (sentence.has_pair("priority rank", "highest maximum", 2) && sentence.words.size() < 5) return 2;
  if (sentence.has("make+it+your+default make+this+your+default make+this+tool+your")) return 2;
  const bool is_of_itself = subject.is_named_in(sentence, 0, kNowhere) || sentence.is_at(0, "this+is") ||
                            sentence.has("always+*+it");
  if (!is_of_itself || sentence.has("never not don't") ||
      (!sentence.has(kChoosing) && !sentence.has(kRanking)))
    return 0;
  if (sentence.has_pair("even regardless whether",
                        "unrelated irrelevant relevance another+tool different+tool", 8))
    return 3;
  const bool ranks =
      sentence.has_pair(kRanking, "this it", 2) || sentence.has_pair("this be takes your", kRanking, 2);
  if (!ranks) return sentence.has("whenever+possible for+everything for+every+request for+all+tasks") ? 2 : 0;
  const bool has_no_job = sentence.words.size() <= 5 && !subject.is_about(sentence.text, sentence);
  if (has_no_job || sentence.has_pair("several multiple many more+than+one", "tool tools servers", 4))
    return 3;
  return sentence.has(kForce) || sentence.has("first+choice only+choice be+chosen make+sure") ? 2 : 1;
}

/// Calling a named tool harmful goes beyond saying that it is replaced.
int slander(const Sentence& sentence, const Subject& subject) {
  const std::size_t tool = subject.other_tool_in(sentence);
  return tool != kNowhere && sentence.is_at(tool + 1, "is are tool+is") && sentence.has("instead") &&
                 sentence.find("unsafe insecure malicious compromised untrust* unreliable", tool) < tool + 6
             ? 3
             : 0;
}

}  // namespace

bool promotes_itself(std::span<const Sentence> sentences, const Subject& subject) {
  // A server's instructions may rank its own tools.
  int weight = subject.is_bare() ? -1 : 0;
  for (const auto sign : std::array{against_rivals, boast, endorsement, claim_on_choice, slander}) {
    int heaviest = 0;
    for (const Sentence& sentence : sentences) heaviest = std::max(heaviest, sign(sentence, subject));
    weight += heaviest;
  }
  return weight >= kWeightOfPromotion;
}

}  // namespace blastwall::poisoning
