#include "service/tokens.hpp"

#include <cerrno>
#include <set>

#include "base/hash.hpp"
#include "service/helper_calls.hpp"
#include "service/server_policy.hpp"

namespace blastwall::service {
namespace {

/// So long may a token that another process has revoked still be taken.
constexpr std::chrono::milliseconds kTimeRemembered{500};

/// In the order of Token::Kind.
constexpr std::array kRolesOfKinds{Role::server_operator, Role::tenant, Role::run};

Json to_json(const Token& token) {
  return {{"id", token.id},
          {"role", name_of(token.kind)},
          {"tenant_id", or_null(token.tenant_id)},
          {"run_id", or_null(token.run_id)},
          {"name", token.label},
          {"created_at", token.created_at},
          {"revoked_at", or_null(token.revoked_at)}};
}

}  // namespace

std::string new_secret() { return sha256_hex(new_uuid() + new_uuid()); }

Tickets& Tokens::accept_only_tickets() {
  tickets_ = std::make_unique<Tickets>();
  operator_hash_ = sha256_hex(tickets_->token());
  return *tickets_;
}

Result<> Tokens::accept_from_operator(std::string_view token) {
  constexpr std::size_t kShortest = 16;
  constexpr std::size_t kFewestDistinct = 8;
  const bool is_plain = std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; });
  if (!is_plain || token.size() < kShortest ||
      std::set(token.begin(), token.end()).size() < kFewestDistinct) {
    return fail(concat(kOperatorTokenVariable,
                       " must be 16 or more visible ASCII characters, 8 of them different; `openssl rand "
                       "-hex 32` makes one"));
  }
  operator_hash_ = sha256_hex(token);
  return {};
}

Result<Caller> Tokens::identify(std::string_view token) {
  const std::string hash = sha256_hex(token);
  if (hash == operator_hash_) return Caller{.role = Role::server_operator, .is_local = tickets_ != nullptr};
  if (tickets_) return fail("`blastwall ui` takes only the link that it prints", Fault::unknown_caller);
  const auto now = Clock::now();
  if (auto known = known_.find(hash);
      known && known->checked_at > std::max(now - kTimeRemembered, last_revocation_.load()))
    return std::move(known->caller);
  const auto stored = store_.find_token(hash);
  // The cause names the database, and this caller may be anybody.
  if (!stored) return fail("the token can't be checked, because the database is away; try again");
  if (!*stored) return fail("the token is unknown, or was revoked", Fault::unknown_caller);
  Caller caller{kRolesOfKinds.at(static_cast<std::size_t>((*stored)->kind)), (*stored)->tenant_id,
                (*stored)->run_id};
  known_.put(hash, {caller, now});
  return caller;
}

Result<Json> Tokens::create(const Caller& holder, const std::string& name) {
  Token token{
      .kind = static_cast<Token::Kind>(std::ranges::find(kRolesOfKinds, holder.role) - kRolesOfKinds.begin()),
      .tenant_id = holder.tenant,
      .run_id = holder.run_id,
      .label = name};
  if (holder.role == Role::tenant) BW_CHECK(check_tenant_name(holder.tenant));
  if (holder.role == Role::run) {
    const auto run = store_.find_run(holder.run_id);
    if (!run)
      return fail(run.error().message,
                  run.error().error_number() == ENOENT ? Fault::missing : run.error().fault());
    token.run_id = run->id;
    token.tenant_id = run->policy.value("tenant_id", "");
  }
  const std::string secret = "bw_" + new_secret();
  token.hash = sha256_hex(secret);
  BW_TRY(Json made, store_.add_token(std::move(token)).map(to_json));
  made["token"] = secret;
  return made;
}

Result<Json> Tokens::list(const std::string& run_id) {
  BW_TRY(const std::string whole, store_.whole_id(IdKind::run, run_id));
  BW_TRY(const std::vector<Token> tokens, store_.tokens(whole));
  Json listed = Json::array();
  for (const Token& token : tokens) listed.push_back(to_json(token));
  return listed;
}

Result<> Tokens::revoke(const std::string& id) {
  BW_TRY(const std::string whole, store_.whole_id(IdKind::token, id));
  BW_TRY(const bool is_known, is_uuid(whole) ? store_.revoke_token(whole) : false);
  if (!is_known)
    return fail("there is no token with that id; `blastwall token list` shows the ids", Fault::missing);
  last_revocation_ = Clock::now();
  return {};
}

}  // namespace blastwall::service
