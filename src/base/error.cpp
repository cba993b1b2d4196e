#include "base/error.hpp"

#include <system_error>

#include "base/text.hpp"

namespace blastwall {

tl::unexpected<Failure> fail(std::string message) { return tl::unexpected(Failure{std::move(message)}); }

tl::unexpected<Failure> fail(int code, std::string_view operation, std::string_view subject) {
  return tl::unexpected(
      Failure{concat("can't ", operation, " ", subject, ": ", std::generic_category().message(code)), code});
}

}  // namespace blastwall
