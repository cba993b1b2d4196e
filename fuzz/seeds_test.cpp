#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

std::string text_of(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

TEST(FuzzTargets, KeepTheirPromisesOnTheSeeds) {
  for (const Target& target : kTargets) {
    int seeds = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator{std::filesystem::path{BLASTWALL_SEEDS} / target.name}) {
      const std::string seed = text_of(entry.path());
      EXPECT_NO_THROW(target.run(seed)) << entry.path();
      EXPECT_NO_THROW(target.run(std::string_view{seed}.substr(0, seed.size() / 2))) << entry.path();
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << target.name;
  }
}

}  // namespace
}  // namespace blastwall::fuzz
