#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/session.hpp"

namespace blastwall {

/// Scripts also have `tree`, which describes the workspace, `same_as FILE`, and `inside SHELL [OPTION...]`.
class HistorySession : public WalledSession {
 protected:
  std::string result(const std::string& script) const {
    for (const std::string name : {"describe_tree.py", "random_calls.py"}) {
      const std::string code = read_file(concat(BLASTWALL_HISTORY_TESTS, "/", name), 1U << 16U).value();
      EXPECT_TRUE(replace_file(scratch.path("outside/" + name), code, 0644));
    }
    return output(R"sh(set -e
      tree() { python3 $OUTSIDE/describe_tree.py; }
      same_as() { tree | diff "$1" - >&2; }
      inside() { blastwall exec "${@:2}" -c "$1"; }
      status() { "$@" >&2 && echo 0 || echo $?; }
    )sh" + script);
  }
};

}  // namespace blastwall
