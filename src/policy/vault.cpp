#include "policy/vault.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "policy/env_file.hpp"
#include "policy/file_version.hpp"
#include "policy/gateway.hpp"
#include "policy/notebook.hpp"

namespace blastwall {

/// Without the key, a sandbox could try guesses against a placeholder. A link is made whole or not at all.
Vault::Vault(const std::string& state_dir) : key_{new_uuid()} {
  const std::string path = notebooks_in(state_dir) + "/key";
  if (!link_status(path) && exists(state_dir) && make_folders(notebooks_in(state_dir)) &&
      symlink(key_.c_str(), path.c_str()) == 0)
    return;
  if (const auto stored = FileVersion::at(path); stored && stored->is_link()) key_ = stored->content;
}

std::string Vault::placeholder_for(std::string_view secret) const {
  return placeholder_from(concat(key_, secret));
}

std::string Vault::digest_of(std::string_view text) const {
  return sha256_hex(concat(sha256_hex(text), key_));
}

void Vault::add_all_in(std::string_view text) {
  for (const Assignment& assignment : assignments_in(text)) add(assignment.name, assignment.secret);
}

void Vault::add(std::string_view name, std::string_view secret) {
  if (secret.empty() || is_placeholder(secret)) return;
  secrets_.emplace(placeholder_for(secret), secret);
  named_.emplace(name, secret);
}

Result<std::string> Vault::restored(std::string_view text) const {
  std::vector<std::string_view> wanted;
  bool has_any = false;
  std::string result = with_secrets_replaced(text, [&](const Assignment& assignment) {
    auto known = secrets_.find(assignment.secret);
    // In .npmrc the name says which host gets the value.
    if (known != secrets_.end() && assignment.name.find_first_of("/_") == 0 &&
        !named_.contains({std::string{assignment.name}, known->second}))
      known = secrets_.end();
    has_any |= known != secrets_.end();
    const std::string_view secret = known != secrets_.end() ? known->second : assignment.secret;
    if (!is_placeholder(secret)) wanted.push_back(secret);
    return std::string{secret};
  });
  // It is read again as a file is.
  if (const std::string again = decoded(result); has_any && secrets_in_text(again) != wanted)
    return fail("the new text would show a secret; change that line outside the sandbox");
  return result;
}

}  // namespace blastwall
