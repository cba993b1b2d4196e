#include "workspace/transaction/line_diff.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace blastwall {
namespace {

/// The search settles for its best partial path after this many edits, and goes on from there.
constexpr int kMostEditsPerRound = 256;

struct Line {
  int id;  ///< Equal lines have equal ids.
  int number;
};

Lines split_lines(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.text.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.text.back().size());
  }
  lines.is_changed.assign(lines.text.size(), true);
  return lines;
}

/// The greedy algorithm of Myers, "An O(ND) Difference Algorithm and Its Variations". Diagonal k holds the
/// points with x - y = k, where x lines of one side and y of the other are used up.
class Matcher {
 public:
  Matcher(std::span<const Line> before, std::span<const Line> after, LineDiff& diff)
      : before_{before}, after_{after}, diff_{diff} {}

  void run() {
    while (!before_.empty() && !after_.empty()) {
      const auto [edits, diagonal] = search();
      const int x = reach(edits, diagonal);
      mark_path(edits, diagonal);
      before_ = before_.subspan(x);
      after_ = after_.subspan(x - diagonal);
    }
  }

 private:
  struct Point {
    int edits;
    int diagonal;
  };
  struct Move {
    int x;  ///< Negative if the diagonal can't be reached.
    int from_diagonal;
  };

  int reach(int edits, int diagonal) const {
    if (diagonal < -edits || diagonal > edits) return -1;
    return reaches_[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
  }

  Move best_move(int edits, int diagonal) const {
    if (edits == 0) return {0, 0};
    int by_removing = reach(edits - 1, diagonal - 1);
    by_removing = by_removing >= 0 && by_removing < std::ssize(before_) ? by_removing + 1 : -1;
    int by_adding = reach(edits - 1, diagonal + 1);
    if (by_adding - diagonal > std::ssize(after_)) by_adding = -1;
    return by_removing > by_adding ? Move{by_removing, diagonal - 1} : Move{by_adding, diagonal + 1};
  }

  Point search() {
    reaches_.clear();
    Point best{};
    int furthest = -1;
    for (int edits = 0; edits <= kMostEditsPerRound; ++edits) {
      for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
        int x = best_move(edits, diagonal).x;
        while (x >= 0 && x < std::ssize(before_) && x - diagonal < std::ssize(after_) &&
               before_[x].id == after_[x - diagonal].id) {
          ++x;
        }
        reaches_.push_back(x);
        if (x < 0 || 2 * x - diagonal <= furthest) continue;
        furthest = 2 * x - diagonal;
        best = {edits, diagonal};
        if (furthest == std::ssize(before_) + std::ssize(after_)) return best;
      }
    }
    return best;
  }

  void mark_path(int edits, int diagonal) {
    for (; edits >= 0; --edits) {
      const Move move = best_move(edits, diagonal);
      for (int x = move.x; x < reach(edits, diagonal); ++x) {
        diff_.before.is_changed[before_[x].number] = false;
        diff_.after.is_changed[after_[x - diagonal].number] = false;
      }
      diagonal = move.from_diagonal;
    }
  }

  std::span<const Line> before_;
  std::span<const Line> after_;
  LineDiff& diff_;
  std::vector<int> reaches_;  ///< The furthest x for each count of edits and each diagonal.
};

}  // namespace

LineDiff diff_lines(std::string_view before, std::string_view after) {
  LineDiff diff{split_lines(before), split_lines(after)};
  const auto& old_text = diff.before.text;
  const auto& new_text = diff.after.text;
  int start = 0;
  int old_end = static_cast<int>(old_text.size());
  int new_end = static_cast<int>(new_text.size());
  for (; start < old_end && start < new_end && old_text[start] == new_text[start]; ++start) {
    diff.before.is_changed[start] = diff.after.is_changed[start] = false;
  }
  while (start < old_end && start < new_end && old_text[old_end - 1] == new_text[new_end - 1]) {
    diff.before.is_changed[--old_end] = diff.after.is_changed[--new_end] = false;
  }
  if (start == old_end || start == new_end) return diff;

  // Lines that only one side has can't match, and leaving them out makes most searches short.
  std::unordered_map<std::string_view, int> ids;
  std::vector<Line> old_lines;
  std::vector<Line> new_lines;
  for (int i = start; i < old_end; ++i)
    old_lines.push_back({ids.try_emplace(old_text[i], i).first->second, i});
  std::vector<bool> is_shared(old_text.size());
  for (int i = start; i < new_end; ++i) {
    const auto found = ids.find(new_text[i]);
    if (found == ids.end()) continue;
    is_shared[found->second] = true;
    new_lines.push_back({found->second, i});
  }
  std::erase_if(old_lines, [&](const Line& line) { return !is_shared[line.id]; });
  Matcher{old_lines, new_lines, diff}.run();
  return diff;
}

}  // namespace blastwall
