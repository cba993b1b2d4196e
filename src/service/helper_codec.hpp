#pragma once

#include "base/codec.hpp"
#include "service/helper.hpp"

// What a helper and its parent tell each other. Both are the same build, and nothing here is stored. The
// bindings make a member that is added to a struct and forgotten here an error.
namespace blastwall {

void fields(auto& codec, Options& options) {
  auto& [tier, workspace, policy_file, tenant, agent, read, write, env, hosts, settings, publish, resolve,
         secrets, hide, devices, allow_urls] = options;
  codec(tier, workspace, policy_file, tenant, agent, read, write, env, hosts, settings, publish, resolve,
        secrets, hide, devices, allow_urls);
}

void fields(auto& codec, Outcome& outcome) {
  auto& [verdict, enforced, kills, phase, type, category, rule, detail, hint, rewrite, error, irreversible,
         proposal, is_unrecorded] = outcome.decision;
  codec(verdict, enforced, kills, phase, type, category, rule, detail, hint, rewrite, error, irreversible,
        proposal, is_unrecorded);
  codec(outcome.kind, outcome.exit_code, outcome.notes);
}

void fields(auto& codec, ShellCommand& command) { codec(command.text); }
void fields(auto& codec, Code& code) { codec(code.language, code.text, code.path, code.args); }

void fields(auto& codec, Program& program) {
  std::size_t index = program.index();
  codec(index);
  if (index != program.index()) program = index == 1 ? Program{ShellCommand{}} : Program{Code{}};
  std::visit(std::ref(codec), program);
}

namespace service {

// A helper's descriptors, after its standard streams.
inline constexpr int kTaskFd = 3;
inline constexpr int kReportFd = 4;
inline constexpr int kLifelineFd = 5;  ///< A socket that becomes readable when a server is to end.

void fields(auto& codec, HelperTask& task) {
  auto& [kind, options, run_id, program, cwd, variables, config, ends_run] = task;
  codec(kind, options, run_id, program, cwd, variables, config, ends_run);
}

void fields(auto& codec, HelperReport& report) {
  auto& [failure, run_id, notices, outcome, is_new] = report;
  codec(failure, run_id, notices, outcome, is_new);
}

}  // namespace service
}  // namespace blastwall
