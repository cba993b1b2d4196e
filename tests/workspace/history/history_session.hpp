#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/session.hpp"

namespace blastwall {

/// Scripts also have `tree`, which describes the workspace, `same_as FILE`, and `inside SHELL [OPTION...]`.
class HistorySession : public WalledSession {
 protected:
  std::string result(const std::string& script) const {
    std::string start = R"sh(set -e
      tree() { python3 -c "$describe_tree"; }
      same_as() { tree | diff "$1" - >&2; }
      inside() { blastwall exec "${@:2}" -c "$1"; }
      status() { "$@" >&2 && echo 0 || echo $?; }
    )sh";
    for (const std::string name : {"describe_tree", "random_calls"}) {
      const std::string code =
          read_file(concat(BLASTWALL_HISTORY_TESTS, "/", name, ".py"), 1U << 16U).value();
      start += concat(name, "=$(cat <<'CODE'\n", code, "CODE\n)\n");
    }
    return output(start + script);
  }
};

}  // namespace blastwall
