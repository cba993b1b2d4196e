#include "base/environment.hpp"

#include <unistd.h>

namespace blastwall {

std::vector<OwnVariable> own_variables() {
  std::vector<OwnVariable> variables;
  for (char** next = environ; next != nullptr && *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      variables.push_back({entry.substr(0, equals), entry.substr(equals + 1), entry});
  }
  return variables;
}

}  // namespace blastwall
