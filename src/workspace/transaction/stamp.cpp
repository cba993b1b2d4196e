#include "workspace/transaction/stamp.hpp"

#include <algorithm>

namespace blastwall {

bool TreeOrder::operator()(std::string_view left, std::string_view right) const {
  const auto [in_left, in_right] = std::ranges::mismatch(left, right);
  if (in_right == right.end()) return false;
  if (in_left == left.end()) return true;
  const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return rank(*in_left) < rank(*in_right);
}

}  // namespace blastwall
