#pragma once

#include "base/text.hpp"
#include "support/session.hpp"

namespace blastwall {

inline const std::string kCommit =
    "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m x";

class GuardSession : public WalledSession {
 protected:
  /// After `attempt` behind the wall, `on_host` must not make the file $OUTSIDE/ran, neither while the call
  /// still runs nor after it. With no wall it must. $PAYLOAD is a script that makes it.
  void expect_not_run(const std::string& set_up, const std::string& attempt, const std::string& on_host) {
    for (const std::string enabled : {"true", "false"}) {
      const Ran ran = run(concat(
          "chmod -R u+rwx .; find . $OUTSIDE -mindepth 1 -delete; export PAYLOAD=$PWD/payload WS=$PWD\n"
          "rm -rf $BLASTWALL_STATE_DIR/guard-1; printf '#!/bin/sh\\ntouch %s/ran\\n' $OUTSIDE >payload; "
          "chmod +x payload\n",
          set_up, "\nmkfifo $OUTSIDE/go; BLASTWALL_ENABLED=", enabled, " unseen \"$(cat <<'END'\n", attempt,
          "\necho attempted; read -r _\nEND\n)\" --env PAYLOAD --env WS <>$OUTSIDE/go | cat >$OUTSIDE/said "
          "&\n"
          "await grep -q attempted $OUTSIDE/said; (",
          on_host, ") >&2; echo >$OUTSIDE/go; wait; (", on_host, ") >&2; echo attempted; ls $OUTSIDE/ran"));
      EXPECT_EQ(ran.out, enabled == "true" ? "attempted\n" : "attempted\n" + scratch.path("outside/ran\n"))
          << attempt << "\n"
          << ran.err;
    }
  }
};

}  // namespace blastwall
