#include "egress/signing.hpp"

#include <mutex>

#include "egress/statuses.hpp"
#include "policy/logins/git_settings.hpp"
#include "policy/logins/helpers.hpp"

namespace blastwall::egress {

bool asks_for_signature(const net::Head& request) {
  return request.method == "POST" && request.target.starts_with(kSigningUrl);
}

Result<Sequel> serve_signature(const ProxyContext& context, net::Stream& client, net::HttpParser& request) {
  constexpr std::size_t kLongestObject = std::size_t{4} << 20;
  std::string object;
  Result<std::size_t> used = 0;
  const auto consume = [&](std::string_view input) {
    return (used = request.feed(input, [&](std::string_view part) { object += part; })).value_or(0);
  };
  const auto is_over = [&] { return !used || request.is_done() || object.size() > kLongestObject; };
  if (!is_over()) client.take_until(net::in(kPatience), consume, is_over);
  const Policy& policy = context.policy;
  if (!policy.switches.sign && request.head().target.ends_with("?warn")) {
    return context.checkpoint.refuse(
        {kSigningRule, "git asked for a signature, so a commit or a tag is not signed",
         "A person can allow it with `--sign`."},
        {Host{"sign.blastwall.invalid"}});
  }
  if (!policy.switches.sign) return fail("this run may not sign", HttpStatus{kForbidden});
  if (!request.is_done())
    return fail("what is to be signed is cut short, or larger than 4 MiB", HttpStatus{kBadRequest});
  // The signer runs outside the sandbox's caps, so there is one at a time.
  static std::mutex signer;
  const std::scoped_lock lock{signer};
  const Result<std::string> signature = sign_git_object(policy, object);
  if (!signature) return fail(signature.error().message, HttpStatus{kBadRequest});
  client.send(net::plain_reply(200, "OK", *signature));
  return Sequel::close;
}

}  // namespace blastwall::egress
