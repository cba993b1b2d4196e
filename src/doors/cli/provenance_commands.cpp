#include <fcntl.h>

#include <charconv>

#include "base/files.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/run.hpp"
#include "gate/provenance.hpp"

namespace blastwall::cli {
namespace {

constexpr std::size_t kMaxContextBytes = std::size_t{256} << 20;

Result<std::string> read_input() {
  return read_all(Fd{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)}, "standard input", kMaxContextBytes);
}

Result<bool> is_switched_on(const Arguments& arguments) {
  BW_TRY(const auto run,
         arguments.run ? engine::Run::open(*arguments.run) : engine::Run::unrecorded(arguments.options));
  return uses_provenance(run->policy());
}

}  // namespace

Result<int> provenance_wrap_command(const Arguments& arguments) {
  const auto type = read_provenance(arguments.chunk_type);
  if (!type) return fail("--type " + type.error().message);
  BW_TRY(const bool is_on, is_switched_on(arguments));
  BW_TRY(const std::string content, read_input());
  BW_CHECK(print(is_on ? wrap(*type, arguments.chunk_source, content) + "\n" : content));
  return 0;
}

Result<int> provenance_trusted_command(const Arguments& arguments) {
  const std::string_view digits = arguments.offset;
  std::size_t offset = SIZE_MAX;  // Stays if the number is out of range, and so is past the end.
  if (digits.empty() || std::from_chars(digits.begin(), digits.end(), offset).ptr != digits.end()) {
    return fail("--offset must be a number of bytes from the start of the text, 0 or more");
  }
  BW_TRY(const bool is_on, is_switched_on(arguments));
  BW_TRY(const std::string context, read_input());
  const auto trusted = is_on ? require_trusted(context, offset) : Result<>{};
  if (!trusted) say(concat("byte ", digits, " is not trusted: ", trusted.error().message));
  return trusted ? 0 : 1;
}

}  // namespace blastwall::cli
