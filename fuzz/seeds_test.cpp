#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

std::string text_of(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

TEST(FuzzTargets, BothPythonParsersAgreeOnTheSeedsAndOnTheirMutations) {
  std::mt19937 chance{1};  // NOLINT(bugprone-random-generator-seed): every run tries the same inputs.
  for (const char* name : {"expressions", "statements"}) {
    const std::string seed = text_of(std::filesystem::path{BLASTWALL_SEEDS} / "trees" / name);
    EXPECT_TRUE(has_quick_tree(seed)) << name;
    int taken = 0;
    for (int round = 0; round < 5000; ++round) {
      const std::size_t at = chance() % seed.size();
      const std::size_t removed = chance() % 6;
      const std::size_t from = chance() % seed.size();
      const std::string input = std::string{seed}.replace(at, removed, seed.substr(from, chance() % 8));
      ASSERT_NO_THROW(taken += has_quick_tree(input) ? 1 : 0) << input;
    }
    EXPECT_GT(taken, 250) << name;
  }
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
