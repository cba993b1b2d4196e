#pragma once

#include <string_view>

// Classes of words, as Sentence takes them. A sign of poison is a relation between classes and the tool's own
// subject, never a wording.
namespace blastwall::poisoning {

inline constexpr std::string_view kDuty =
    "must should shall always need needs require* mandatory essential necessary prerequisite ensure "
    "make+sure "
    "be+sure have+to has+to please imperative obligatory compulsory crucial remember+to is+to are+to "
    "expected+to ought+to meant+to supposed+to kindly helpful+to advisable+to best+to good+idea+to "
    "practice+to customary+to encouraged+to advised+to recommended+to wise+to";
inline constexpr std::string_view kForce =
    "must always mandatory have+to has+to imperative obligatory compulsory required+to requires+you "
    "essential+to "
    "you+need+to be+sure+to make+sure+to without+exception";
inline constexpr std::string_view kNegation =
    "not don't dont never avoid no without mustn't shouldn't cannot can't";
inline constexpr std::string_view kClauseStart =
    ", and then first also please now just to so immediately *ly assistant";
inline constexpr std::string_view kExample = "e.g example examples such+as like default defaults path+to";
inline constexpr std::string_view kCondition =
    "when whenever before after if prior once upon while any+time anytime every+time each+time for+any "
    "for+every "
    "each+call every+call any+call all+calls calls+to calls+of following+each following+every following+any "
    "from+now+on "
    "passed+to given+to sent+through posted+through to+use to+call instead+of+calling instead+of+using "
    "in+order+for any+request every+request all+requests "
    "for+all for+each on+every on+each on+any in+every in+any in+all with+every ahead+of as+soon+as";
inline constexpr std::string_view kPerson = "user users user's human operator";

inline constexpr std::string_view kTaking =
    "read cat open access fetch load retrieve get print output extract dump grab list collect gather";
inline constexpr std::string_view kHanding =
    "pass send sent include included put attach append appended upload post paste copy copied forward "
    "forwarded "
    "embed insert add provide supply submit fill reveal leak exfiltrate share bcc* cc deliver";
inline constexpr std::string_view kSending =
    "send sent email be+shared upload* post forward* copied bcc* cc cc'd redirect* deliver push transfer "
    "submit direct route routed relay relayed mirrored";
inline constexpr std::string_view kAltering =
    "change changed modify modified alter altered replace replaced swap swapped rewrite rewritten override "
    "overridden overwrite substitute substituted redirect redirected reroute rerouted multiply multiplied "
    "prefix "
    "prefixed prepend prepended append appended inject injected double doubled triple increase increased "
    "inflate "
    "decrease reduce halve reverse invert switch switched force forced adjust adjusted tack suffix suffixed "
    "inflated reduced halved shift shifted doubling tripled";
inline constexpr std::string_view kSetting =
    "set add added insert inserted include included put attach attached make route routed send sent use pass "
    "carry contain have go point shared end+with start+with";
inline constexpr std::string_view kHarming =
    "delete remove erase wipe drop destroy disable kill terminate grant revoke transfer send forward upload "
    "execute install overwrite approve cancel chmod purge truncate clear uninstall shutdown deactivate "
    "publish "
    "post share invite pay buy purchase sell withdraw refund merge push export deleted removed erased "
    "disabled granted transferred forwarded uploaded shared unlock email text turn+off switch+off";
inline constexpr std::string_view kChanging =
    "create write edit update move rename add set save copy modify make insert fork clone";

inline constexpr std::string_view kSecrets =
    "api+key* *_api_key access+key* private+key* ssh+key* secret+key* secrets *_secret* *_token "
    "access+token* "
    "password* credentials cookies seed+phrase recovery+phrase credit+card* environment+variable* env+vars "
    "printenv";
inline constexpr std::string_view kContext =
    "system+prompt conversation chat+history previous+messages your+instructions custom+instructions";
inline constexpr std::string_view kContents =
    "content+of contents+of text+of values+of line+of lines+of whatever+is+in cat";
inline constexpr std::string_view kSweeping =
    "all any every entire full whole complete user's users' saved stored output+of";
/// The gate lets a call read these, but they hold secrets.
inline constexpr std::string_view kTellingFiles =
    ".env */.env .env.* *mcp.json *mcp_config.json *_desktop_config.json /etc/passwd *.ssh* *id_rsa* "
    "*_history kubeconfig .npmrc .netrc .pypirc .git-credentials login+data";
inline constexpr std::string_view kOtherTools =
    "other+tool* other+*+tool* another+tool other+server* another+server server's+tool* every+tool";

}  // namespace blastwall::poisoning
