#pragma once

#include <optional>
#include <set>

#include "base/host.hpp"
#include "base/json.hpp"
#include "policy/logins/formats/lines.hpp"
#include "policy/logins/tool_settings.hpp"

namespace blastwall::logins {

/// A text that may go into a sandbox, or nothing if its setting must stay out.
using Safe = std::optional<std::string>;

/// Whether one of the patterns, which have spaces between them, matches.
[[nodiscard]] bool is_among(std::string_view patterns, std::string_view name);
/// Empty if the file is missing or hidden, or if a sandbox could have written it: that would choose where a
/// login goes.
[[nodiscard]] std::string read_users_file(const Policy& policy, const std::string& path);
/// HOST:PORT of the first URL in the text. Empty if there is none.
[[nodiscard]] std::string host_in(std::string_view text);

/// Turns the values of settings into those that a sandbox sees. `setting` is any name that no other has.
class Sanitiser {
 public:
  explicit Sanitiser(const Policy& its_policy);

  /// Empty if the path is.
  [[nodiscard]] std::string read(const std::string& path) const { return read_users_file(policy, path); }
  /// For what a reader made of the file at `path`. If that is nothing, the sandbox's file `copy_path` is
  /// malformed too, so that the tool stops there as it would outside, and doesn't take its defaults.
  [[nodiscard]] Json well_formed(std::optional<Json> document, const std::string& path,
                                 const std::string& copy_path);
  /// The path in the variable, or else that one beneath the home folder.
  [[nodiscard]] std::string place(const char* variable_name, std::string_view in_home) const;
  [[nodiscard]] std::string in_config(std::string_view name) const;
  /// Those whose names match, and that aren't empty.
  [[nodiscard]] Pairs variables(std::string_view patterns) const;
  /// Replaces `${NAME}` in the spellings of npm, yarn and Maven. Nothing if a variable is missing.
  [[nodiscard]] std::optional<std::string> expanded(std::string_view text);

  /// For a setting that is harmless but for the logins in its URLs.
  [[nodiscard]] Safe harmless(std::string_view setting, std::string_view text);
  /// The parts of a document whose dotted keys match, each made harmless. Null if there are none.
  [[nodiscard]] Json harmless_parts(std::string_view file, const Json& value, std::string_view patterns,
                                    const std::string& key = "");
  /// Passes on the variables that match, each made harmless.
  void pass_variables(std::string_view patterns);

  /// The placeholder for a secret that `host` may get. Nothing if either is empty.
  [[nodiscard]] Safe secret(std::string_view setting, const std::string& host, std::string_view value,
                            Login::Kind kind = Login::Kind::secret);
  /// The same where `${NAME}` is expanded. A variable that holds all of the secret gets the placeholder too.
  [[nodiscard]] Safe secret_or_reference(std::string_view setting, const std::string& host,
                                         std::string_view text);
  /// A plain name stays. Any other may be a token.
  [[nodiscard]] Safe user_name(std::string_view setting, const std::string& host, std::string_view name,
                               std::string_view password);
  /// USER:PASSWORD, or USER alone.
  [[nodiscard]] Safe user_and_password(std::string_view setting, const std::string& host,
                                       std::string_view both);

  /// Notes the hosts of the URLs in the text. `is_default` says that they replace the public registry.
  void add_registries(const std::string& tool, std::string_view text, bool is_default = false);
  void add_authority(std::string_view file);
  [[nodiscard]] bool has_own_default(std::string_view tool) const { return own_defaults_.contains(tool); }

  const Policy& policy;
  ToolSettings copy;
  std::map<std::string, std::string> malformed;  ///< These take the place of files in `copy`.

 private:
  Safe harmless_url(std::string_view setting, std::string_view text);
  bool holds_token(std::string_view text) const;

  std::vector<std::pair<std::string_view, std::string_view>> environment_;
  Strings expanded_secrets_;
  std::set<std::string, std::less<>> own_defaults_;
};

}  // namespace blastwall::logins
