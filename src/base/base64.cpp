#include "base/base64.hpp"

#include <boost/beast/core/detail/base64.hpp>
#include <utility>

namespace blastwall {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view data) {
  std::string text(base64::encoded_size(data.size()), '\0');
  base64::encode(text.data(), data.data(), data.size());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  const std::size_t digits = text.find_last_not_of('=') + 1;
  std::string data(base64::decoded_size(digits + 3), '\0');
  const auto [written, read] =
      base64::decode(data.data(), text.data(), digits);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  if (read != digits) return std::nullopt;
  data.resize(written);
  return data;
}

Strings blocks_in_pem(std::string_view text) {
  Strings blocks;
  std::string encoded;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("-----BEGIN")) encoded.clear();
    if (!line.starts_with("-----")) encoded += trim(line);
    if (!line.starts_with("-----END")) continue;
    if (auto block = from_base64(std::exchange(encoded, {}))) blocks.push_back(std::move(*block));
  }
  return blocks;
}

}  // namespace blastwall
