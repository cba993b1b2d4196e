#pragma once

#include <string>
#include <string_view>

namespace blastwall {

/// A key store in the JKS format, which every Java reads, that trusts these PEM certificates.
[[nodiscard]] std::string java_trust_store(std::string_view certificates);

}  // namespace blastwall
