#include "workspace/transaction/git_patch.hpp"

// As in base/hash.cpp: the EVP interface is slow to start.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <zlib.h>

#include <array>

#include "base/text.hpp"

namespace blastwall {
namespace {

std::string zlib_stream(std::string_view content) {
  uLongf size = compressBound(content.size());
  std::string stream(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(stream.data()), &size,
                reinterpret_cast<const Bytef*>(content.data()), content.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc{};
  stream.resize(size);
  return stream;
}

void append_base85(std::string_view bytes, std::string& text) {
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    std::uint32_t group = 0;
    for (std::size_t i = at; i < at + 4; ++i) {
      group = group << 8U | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
    }
    text.append(5, ' ');
    for (std::size_t digit = 1; digit <= 5; ++digit, group /= 85)
      text[text.size() - digit] = kDigits[group % 85];
  }
}

}  // namespace

std::string quote_name(std::string_view name) {
  if (printable(name) == name && name.find_first_of("\"\\") == std::string_view::npos &&
      !name.ends_with(' ')) {
    return std::string{name};
  }
  std::string quoted = "\"";
  for (const unsigned char byte : name) {
    const auto digit = [byte](unsigned shift) { return static_cast<char>('0' + (byte >> shift & 7U)); };
    if (byte == '"' || byte == '\\') {
      quoted += {'\\', static_cast<char>(byte)};
    } else if (byte == '\n' || byte == '\t') {
      quoted += byte == '\n' ? "\\n" : "\\t";
    } else if (byte < 0x20 || byte >= 0x7F) {
      quoted += {'\\', digit(6), digit(3), digit(0)};
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + '"';
}

std::string_view git_mode(const Stamp& stamp) {
  if (stamp.is_link()) return "120000";
  return (stamp.mode & S_IXUSR) != 0 ? "100755" : "100644";
}

std::string blob_id(std::string_view content) {
  const std::string header = concat("blob ", std::to_string(content.size()));
  SHA_CTX context;
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1_Init(&context);
  SHA1_Update(&context, header.c_str(), header.size() + 1);
  SHA1_Update(&context, content.data(), content.size());
  SHA1_Final(digest.data(), &context);
  return to_hex(digest);
}

std::string binary_hunk(std::string_view content) {
  constexpr std::size_t kBytesPerLine = 52;
  const std::string stream = zlib_stream(content);
  std::string hunk = concat("literal ", std::to_string(content.size()), "\n");
  for (std::size_t at = 0; at < stream.size(); at += kBytesPerLine) {
    const std::string_view bytes = std::string_view{stream}.substr(at, kBytesPerLine);
    hunk += static_cast<char>(bytes.size() <= 26 ? 'A' + bytes.size() - 1 : 'a' + bytes.size() - 27);
    append_base85(bytes, hunk);
    hunk += '\n';
  }
  hunk += '\n';
  return hunk;
}

}  // namespace blastwall
