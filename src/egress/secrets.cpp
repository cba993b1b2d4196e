#include "egress/secrets.hpp"

#include "base/base64.hpp"
#include "base/escaping.hpp"
#include "policy/gateway.hpp"
#include "policy/host_pattern.hpp"
#include "policy/project_secrets.hpp"
#include "policy/settings.hpp"
#include "policy/vault.hpp"

namespace blastwall::egress {
namespace {

constexpr std::size_t kLongestValue = 16384;
/// A shorter piece of base64 would turn up by chance.
constexpr std::size_t kShortestEncoded = 7;

/// False if the text doesn't hold the placeholder.
bool fill_in(std::string& text, std::string_view placeholder, std::string_view value) {
  if (text.find(placeholder) == std::string::npos) return false;
  text = replace_all(text, placeholder, value);
  return true;
}

Strings spellings_of(const std::string& value) {
  Strings spellings{value};
  // The digits that the value alone decides, at each of the three places where it can start.
  for (std::size_t before = 0; before < 3; ++before) {
    const std::size_t first = (before * 8 + 5) / 6;
    const std::size_t end = (before + value.size()) * 8 / 6;
    if (end >= first + kShortestEncoded)
      spellings.push_back(to_base64(std::string(before, ' ') + value).substr(first, end - first));
  }
  return spellings;
}

bool put_into_credentials(std::string& field, const HeldSecret& held) {
  constexpr std::string_view kScheme = "basic ";
  if (lowercase(field.substr(0, kScheme.size())) != kScheme) return false;
  auto credentials = from_base64(trim(std::string_view{field}.substr(kScheme.size())));
  if (!credentials || !fill_in(*credentials, held.placeholder, held.value)) return false;
  field = "Basic " + to_base64(*credentials);
  return true;
}

}  // namespace

Result<std::vector<HeldSecret>> read_secrets(const Policy& policy) {
  std::vector<HeldSecret> all;
  for (const Secret& secret : policy.secrets) {
    const std::string in_project = value_in_project(policy, secret.variable);
    std::string value{trim(variable(secret.variable))};
    if (value.empty()) value = in_project;
    const std::string subject = concat("the secret ", secret.variable);
    if (value.empty())
      return fail(
          subject +
          " has no value; set that variable in blastwall's own environment, or in the project's .env");
    if (value.size() > kLongestValue) return fail(subject + " is longer than 16 KiB, too long for a header");
    if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
      return fail(subject + " has a line break or a control character, which no header can hold");
    if (!in_project.empty())
      all.push_back({secret, Vault{policy.state_dir}.placeholder_for(in_project), value});
    all.push_back({secret, placeholder_of(policy, secret.variable), std::move(value)});
  }
  return all;
}

HostSecrets::HostSecrets(const std::vector<HeldSecret>& all, const Endpoint& endpoint) {
  for (const HeldSecret& held : all) {
    if (!HostPattern{held.secret.host}.covers(endpoint)) continue;
    secrets_.push_back(&held);
    for (const std::string& spelling : spellings_of(held.value)) {
      if (!contains(spellings_, spelling)) spellings_.push_back(spelling);
    }
  }
}

std::vector<const Secret*> HostSecrets::put_into(net::Head& request) const {
  std::vector<const Secret*> used;
  for (const HeldSecret* held : secrets_) {
    bool is_used = fill_in(request.target, held->placeholder, percent_encoded(held->value, "-._~:"));
    for (net::Field& field : request.fields) {
      if (lowercase(field.name) == "host") continue;
      is_used |=
          put_into_credentials(field.value, *held) || fill_in(field.value, held->placeholder, held->value);
    }
    if (is_used) used.push_back(&held->secret);
  }
  return used;
}

}  // namespace blastwall::egress
