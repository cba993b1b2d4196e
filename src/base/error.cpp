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

tl::unexpected<Failure> nothing_run(std::string_view cause, std::string_view remedy, Fault fault) {
  return tl::unexpected(Failure{concat(cause, ". Nothing was run. ", remedy), fault, std::string{cause}});
}

bool ran_nothing(const Failure& failure) {
  return failure.is(Fault::no_namespaces) || failure.is(Fault::no_overlay) || failure.is(Fault::no_wall);
}

std::string cause_of(const Failure& failure) {
  return failure.cause.empty() ? failure.message : failure.cause;
}

}  // namespace blastwall
