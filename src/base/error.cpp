#include "base/error.hpp"

#include <system_error>

#include "base/text.hpp"

namespace blastwall {

tl::unexpected<Failure> fail(std::string message, Failure::Kind kind) {
  return tl::unexpected(Failure{std::move(message), kind});
}

tl::unexpected<Failure> fail(int code, std::string_view operation, std::string_view subject) {
  return fail(concat("can't ", operation, " ", subject, ": ", std::generic_category().message(code)),
              Errno{code});
}

}  // namespace blastwall
