#include "inspect/python/identifiers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace blastwall::code::python {
namespace {

/// `count` code points from `first` on, which stand for `ascii` and the characters after it.
struct Run {
  std::uint32_t first;
  std::uint8_t count;
  std::array<char, 5> ascii;
};

// Each character of Unicode 14 that may be in an identifier and whose NFKC form is ASCII, the mathematical
// alphabets aside.
constexpr auto kRuns = std::to_array<Run>(
    {{0xAA, 1, {"a"}},     {0xBA, 1, {"o"}},      {0x132, 1, {"IJ"}},    {0x133, 1, {"ij"}},
     {0x17F, 1, {"s"}},    {0x1C7, 1, {"LJ"}},    {0x1C8, 1, {"Lj"}},    {0x1C9, 1, {"lj"}},
     {0x1CA, 1, {"NJ"}},   {0x1CB, 1, {"Nj"}},    {0x1CC, 1, {"nj"}},    {0x1F1, 1, {"DZ"}},
     {0x1F2, 1, {"Dz"}},   {0x1F3, 1, {"dz"}},    {0x2B0, 1, {"h"}},     {0x2B2, 1, {"j"}},
     {0x2B3, 1, {"r"}},    {0x2B7, 1, {"w"}},     {0x2B8, 1, {"y"}},     {0x2E1, 1, {"l"}},
     {0x2E2, 1, {"s"}},    {0x2E3, 1, {"x"}},     {0x1D2C, 1, {"A"}},    {0x1D2E, 1, {"B"}},
     {0x1D30, 2, {"D"}},   {0x1D33, 8, {"G"}},    {0x1D3C, 1, {"O"}},    {0x1D3E, 1, {"P"}},
     {0x1D3F, 1, {"R"}},   {0x1D40, 2, {"T"}},    {0x1D42, 1, {"W"}},    {0x1D43, 1, {"a"}},
     {0x1D47, 1, {"b"}},   {0x1D48, 2, {"d"}},    {0x1D4D, 1, {"g"}},    {0x1D4F, 1, {"k"}},
     {0x1D50, 1, {"m"}},   {0x1D52, 1, {"o"}},    {0x1D56, 1, {"p"}},    {0x1D57, 2, {"t"}},
     {0x1D5B, 1, {"v"}},   {0x1D62, 1, {"i"}},    {0x1D63, 1, {"r"}},    {0x1D64, 2, {"u"}},
     {0x1D9C, 1, {"c"}},   {0x1DA0, 1, {"f"}},    {0x1DBB, 1, {"z"}},    {0x2071, 1, {"i"}},
     {0x207F, 1, {"n"}},   {0x2090, 1, {"a"}},    {0x2091, 1, {"e"}},    {0x2092, 1, {"o"}},
     {0x2093, 1, {"x"}},   {0x2095, 1, {"h"}},    {0x2096, 4, {"k"}},    {0x209A, 1, {"p"}},
     {0x209B, 2, {"s"}},   {0x2102, 1, {"C"}},    {0x210A, 1, {"g"}},    {0x210B, 1, {"H"}},
     {0x210C, 1, {"H"}},   {0x210D, 1, {"H"}},    {0x210E, 1, {"h"}},    {0x2110, 1, {"I"}},
     {0x2111, 1, {"I"}},   {0x2112, 1, {"L"}},    {0x2113, 1, {"l"}},    {0x2115, 1, {"N"}},
     {0x2119, 3, {"P"}},   {0x211C, 1, {"R"}},    {0x211D, 1, {"R"}},    {0x2124, 1, {"Z"}},
     {0x2128, 1, {"Z"}},   {0x212A, 1, {"K"}},    {0x212C, 2, {"B"}},    {0x212F, 1, {"e"}},
     {0x2130, 2, {"E"}},   {0x2133, 1, {"M"}},    {0x2134, 1, {"o"}},    {0x2139, 1, {"i"}},
     {0x2145, 1, {"D"}},   {0x2146, 2, {"d"}},    {0x2148, 2, {"i"}},    {0x2160, 1, {"I"}},
     {0x2161, 1, {"II"}},  {0x2162, 1, {"III"}},  {0x2163, 1, {"IV"}},   {0x2164, 1, {"V"}},
     {0x2165, 1, {"VI"}},  {0x2166, 1, {"VII"}},  {0x2167, 1, {"VIII"}}, {0x2168, 1, {"IX"}},
     {0x2169, 1, {"X"}},   {0x216A, 1, {"XI"}},   {0x216B, 1, {"XII"}},  {0x216C, 1, {"L"}},
     {0x216D, 2, {"C"}},   {0x216F, 1, {"M"}},    {0x2170, 1, {"i"}},    {0x2171, 1, {"ii"}},
     {0x2172, 1, {"iii"}}, {0x2173, 1, {"iv"}},   {0x2174, 1, {"v"}},    {0x2175, 1, {"vi"}},
     {0x2176, 1, {"vii"}}, {0x2177, 1, {"viii"}}, {0x2178, 1, {"ix"}},   {0x2179, 1, {"x"}},
     {0x217A, 1, {"xi"}},  {0x217B, 1, {"xii"}},  {0x217C, 1, {"l"}},    {0x217D, 2, {"c"}},
     {0x217F, 1, {"m"}},   {0x2C7C, 1, {"j"}},    {0x2C7D, 1, {"V"}},    {0xA7F2, 1, {"C"}},
     {0xA7F3, 1, {"F"}},   {0xA7F4, 1, {"Q"}},    {0xFB00, 1, {"ff"}},   {0xFB01, 1, {"fi"}},
     {0xFB02, 1, {"fl"}},  {0xFB03, 1, {"ffi"}},  {0xFB04, 1, {"ffl"}},  {0xFB05, 1, {"st"}},
     {0xFB06, 1, {"st"}},  {0xFE33, 1, {"_"}},    {0xFE34, 1, {"_"}},    {0xFE4D, 1, {"_"}},
     {0xFE4E, 1, {"_"}},   {0xFE4F, 1, {"_"}},    {0xFF10, 10, {"0"}},   {0xFF21, 26, {"A"}},
     {0xFF3F, 1, {"_"}},   {0xFF41, 26, {"a"}},   {0x107A5, 1, {"q"}},   {0x1D7CE, 10, {"0"}},
     {0x1D7D8, 10, {"0"}}, {0x1D7E2, 10, {"0"}},  {0x1D7EC, 10, {"0"}},  {0x1D7F6, 10, {"0"}},
     {0x1FBF0, 10, {"0"}}});

// Thirteen alphabets of A to Z and a to z: bold, italic, script and so on.
constexpr std::uint32_t kFirstMathematical = 0x1D400;
constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Empty if there is none.
std::string ascii_form_of(std::uint32_t code_point) {
  if (const std::uint32_t offset = code_point - kFirstMathematical; offset < 13 * kAlphabet.size()) {
    return {kAlphabet[offset % kAlphabet.size()]};
  }
  const auto run =
      std::ranges::find_if(kRuns, [&](const Run& one) { return code_point - one.first < one.count; });
  if (run == kRuns.end()) return {};
  std::string ascii{run->ascii.data()};
  ascii.front() = static_cast<char>(static_cast<std::uint32_t>(ascii.front()) + code_point - run->first);
  return ascii;
}

}  // namespace

std::string normalized_identifier(std::string_view spelling) {
  std::string name;
  while (!spelling.empty()) {
    const auto lead = static_cast<unsigned char>(spelling.front());
    const int length = std::clamp(std::countl_one(lead), 1, 4);
    const std::string_view character = spelling.substr(0, static_cast<std::size_t>(length));
    spelling.remove_prefix(character.size());
    std::uint32_t code_point = lead & (0x7FU >> length);
    for (const char c : character.substr(1))
      code_point = (code_point << 6U) | (static_cast<unsigned char>(c) & 0x3FU);
    const std::string ascii = length == 1 ? std::string{} : ascii_form_of(code_point);
    name += ascii.empty() ? character : ascii;
  }
  return name;
}

}  // namespace blastwall::code::python
