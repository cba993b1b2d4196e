#include "policy/env_file.hpp"

#include <gmock/gmock.h>

#include "base/escaping.hpp"
#include "policy/vault.hpp"

namespace blastwall {
namespace {

/// The text with each @@ for the first secret of `real`, as the host would get it.
Result<std::string> restored(std::string_view text, std::string_view real) {
  Vault vault{"/nonexistent"};
  vault.add_all_in(real);
  return vault.restored(replace_all(text, "@@", vault.placeholder_for(secrets_in_text(real).at(0))));
}

std::string with_marks(std::string_view text) {
  return with_secrets_replaced(text, [](const Assignment&) { return "@@"; });
}

TEST(EnvFile, SecretsAreFoundAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"API_KEY=abc\r\nPORT=1\r\n", "API_KEY=@@\r\nPORT=1\r\n"},
      {"\xEF\xBB\xBF"
       "export DB_PASSWORD = 'a b' # old",
       "\xEF\xBB\xBF"
       "export DB_PASSWORD = '@@' # old"},
      {"TOKEN=\"a\\\"b\nc\"\nA=1", "TOKEN=\"@@\"\nA=1"},
      {"# OLD_SECRET=abc", "# OLD_SECRET=@@"},
      {"# note\rAPI_KEY=abc\rA=1", "# note\rAPI_KEY=@@\rA=1"},
      {"# was ghp_madeUpMadeUpMadeUp before", "# was @@ before"},
      {"URL=postgres://app:p@ss@db:5432/app", "URL=postgres://app:@@@db:5432/app"},
      {"HOOK=https://hooks.example/T1/a1b2c3d4e5f6g7h8i9j0k1", "HOOK=https://hooks.example/T1/@@"},
      {"MAPS=https://maps.example/v1?key=abc&z=3", "MAPS=https://maps.example/v1?key=@@&z=3"},
      {"SIGNER=-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----\nA=1", "SIGNER=@@\nA=1"},
      {"ANYTHING=9f86d081884c7d659a2feaa0c55ad015", "ANYTHING=@@"},
      {"//registry.example/:_authToken=abc", "//registry.example/:_authToken=@@"},
      {"password: abc", "password: @@"},
      {"MYSQL_DSN=root:pw@tcp(db)/app", "MYSQL_DSN=@@"},
      {"JDBC=jdbc:sqlserver://db;password=pw", "JDBC=@@"},
      {"ODBC=Uid=sa;Pwd=pw;", "ODBC=@@"},
      {"CFG={\"password\":\"pw\"}", "CFG=@@"},
      {"declare -x DB_PW=${P:-pw}", "declare -x DB_PW=@@"},
      {"db_password = <<EOT\npw\nEOT\na = 1", "db_password = <<EOT\n@@\nEOT\na = 1"}};
  for (const auto& [text, marked] : cases) {
    EXPECT_EQ(with_marks(text), marked);
    EXPECT_EQ(restored(marked, text).value_or("refused"), text);
  }
}

TEST(EnvFile, OrdinaryValuesStay) {
  for (const char* text :
       {"NODE_ENV=development", "MAX_TOKENS=4096", "API_KEY=", "AUTH_TOKEN=${OTHER}", "USE_SECRET=false",
        "URL=http://localhost:3000/api/v1", "REDIS=redis://cache:6379/0", "KEY_FILE=./certs/key1.pem",
        "CACHE_KEY=sessions", "MODEL=claude-sonnet-4-5-20250929", "use flake",
        "DB=postgres://app:app@localhost/app", "AUTH_DOMAIN=my-1a2b3.example.com",
        "SSH_KEY_PATH=keys/id_ed25519", "NAME=\"My App 2\""})
    EXPECT_EQ(with_marks(text), text);
}

TEST(EnvFile, AValueComesBackOnlyWhereItIsMaskedAgain) {
  EXPECT_EQ(restored("OTHER_TOKEN=@@", "API_KEY=abc").value_or(""), "OTHER_TOKEN=abc");
  for (const char* edit :
       {"SHOWN=@@", "NOTE=\"\nAPI_KEY=@@\n\"", "API_KEY=x@@", "URL=http://host/@@", "\xFF\xFE\nAPI_KEY=@@"})
    EXPECT_EQ(restored(edit, "API_KEY=hunter").value_or("").find("hunter"), kNowhere) << edit;
}

}  // namespace
}  // namespace blastwall
