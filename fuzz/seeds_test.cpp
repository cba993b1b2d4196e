#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

TEST(FuzzTargets, KeepTheirPromisesOnTheSeeds) {
  for (const Target& target : kTargets) {
    int seeds = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator{std::filesystem::path{BLASTWALL_SEEDS} / target.name}) {
      std::ifstream file{entry.path(), std::ios::binary};
      const std::string seed{std::istreambuf_iterator<char>{file}, {}};
      EXPECT_NO_THROW(target.run(seed)) << entry.path();
      EXPECT_NO_THROW(target.run(std::string_view{seed}.substr(0, seed.size() / 2))) << entry.path();
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << target.name;
  }
}

}  // namespace
}  // namespace blastwall::fuzz
