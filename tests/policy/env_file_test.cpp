#include "policy/env_file.hpp"

#include <gmock/gmock.h>

#include "base/escaping.hpp"
#include "policy/gateway.hpp"

namespace blastwall {
namespace {

const std::string kAnyPlaceholder = concat(kPlaceholderPrefix, std::string(32, '0'));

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
      {"# was ghp_madeUpMadeUpMadeUp before", "# was @@ before"},
      {"URL=postgres://app:p@ss@db:5432/app", "URL=postgres://app:@@@db:5432/app"},
      {"HOOK=https://hooks.example/T1/a1b2c3d4e5f6g7h8i9j0k1", "HOOK=https://hooks.example/T1/@@"},
      {"MAPS=https://maps.example/v1?key=abc&z=3", "MAPS=https://maps.example/v1?key=@@&z=3"},
      {"SIGNER=-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----\nA=1", "SIGNER=@@\nA=1"},
      {"ANYTHING=9f86d081884c7d659a2feaa0c55ad015", "ANYTHING=@@"},
      {"//registry.example/:_authToken=abc", "//registry.example/:_authToken=@@"},
      {"password: abc", "password: @@"}};
  for (const auto& [text, marked] : cases) {
    EXPECT_EQ(with_marks(text), marked);
    EXPECT_EQ(with_secrets_restored(replace_all(marked, "@@", kAnyPlaceholder), text), text);
  }
}

TEST(EnvFile, OrdinaryValuesStay) {
  for (const char* text :
       {"NODE_ENV=development", "MAX_TOKENS=4096", "API_KEY=", "AUTH_TOKEN=${OTHER}", "USE_SECRET=false",
        "URL=http://localhost:3000/api/v1", "REDIS=redis://cache:6379/0", "KEY_FILE=./certs/key1.pem",
        "CACHE_KEY=sessions", "MODEL=claude-sonnet-4-5-20250929", "use flake", "NAME=\"My App 2\""})
    EXPECT_EQ(with_marks(text), text);
}

TEST(EnvFile, AValueComesBackOnlyWhereItIsMaskedAgain) {
  const std::string real = "API_KEY=abc\nURL=redis://u:pass@host\n";
  for (const char* edit :
       {"SHOWN=@@", "NOTE=\"\nAPI_KEY=@@\n\"", "API_KEY=x@@", "URL=@@", "URL=http://host/@@"}) {
    const std::string restored =
        with_secrets_restored(replace_all(edit, "@@", kAnyPlaceholder), real).value_or("");
    EXPECT_THAT(with_marks(restored), testing::Not(testing::ContainsRegex("abc|pass"))) << edit;
  }
}

}  // namespace
}  // namespace blastwall
