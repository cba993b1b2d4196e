#pragma once

#include "base/codec.hpp"
#include "service/worker.hpp"

// What the service and its worker tell each other. Both are the same build, and nothing here is stored.
namespace blastwall {

void fields(auto& codec, Options& options) {
  auto& [tier, workspace, policy_file, tenant, agent, read, write, env, hosts, settings, publish, resolve,
         secrets] = options;
  codec(tier, workspace, policy_file, tenant, agent, read, write, env, hosts, settings, publish, resolve,
        secrets);
}

void fields(auto& codec, Outcome& outcome) {
  auto& [verdict, enforced, kills, phase, type, category, rule, detail, hint, rewrite, error, irreversible,
         proposal, is_unrecorded] = outcome.decision;
  codec(verdict, enforced, kills, phase, type, category, rule, detail, hint, rewrite, error, irreversible,
        proposal, is_unrecorded);
  codec(outcome.kind, outcome.exit_code, outcome.notes);
}

namespace service {

inline constexpr int kOrdersFd = 3;  ///< A file in memory.
inline constexpr int kReportFd = 4;  ///< Another, which the worker fills.

struct Orders {
  enum class Kind { start, argv, shell, code };
  Kind kind = Kind::start;
  int parent = 0;
  Options options;
  std::string run_id;
  Strings words;
  std::string text;
  Language language = Language::python;
  std::string cwd;
};

void fields(auto& codec, Orders& orders) {
  codec(orders.kind, orders.parent, orders.options, orders.run_id, orders.words, orders.text, orders.language,
        orders.cwd);
}

struct Report {
  std::string failure;
  StartedRun run;
  Outcome outcome;
};

void fields(auto& codec, Report& report) {
  codec(report.failure, report.run.id, report.run.notices, report.outcome);
}

}  // namespace service
}  // namespace blastwall
