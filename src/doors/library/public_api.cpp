#include "blastwall/blastwall.hpp"
#include "doors/library/or_throw.hpp"
#include "doors/library/run_state.hpp"
#include "engine/decide.hpp"
#include "engine/execute.hpp"
#include "engine/proposals.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "gate/call_reader.hpp"
#include "gate/provenance.hpp"

namespace blastwall {

Run::Run(std::shared_ptr<State> state) : state_{std::move(state)} {}

Run Run::start(const Options& options) {
  [[maybe_unused]] const Strings notes = recover_from_crashes();
  return Run{std::make_shared<State>(State{or_throw(engine::Run::start(options))})};
}

Run Run::open(const std::string& id) {
  return Run{std::make_shared<State>(State{or_throw(engine::Run::open(id))})};
}

const std::string& Run::id() const { return state_->run->policy().run_id; }
Status Run::status() const { return state_->run->status(); }
Usage Run::usage() const { return state_->run->record().usage; }

Decision Run::check(std::string_view tool, std::string_view args_json, double cost_usd) const {
  return engine::decide(*state_->run, make_call(tool, args_json, cost_usd)).decision;
}

Decision Run::check(std::string_view tool, std::string_view args_json, Provenance provenance,
                    double cost_usd) const {
  auto call = make_call(tool, args_json, cost_usd);
  if (call) call->provenance = provenance;
  return engine::decide(*state_->run, call).decision;
}

std::string Run::wrap(Provenance provenance, std::string_view source, std::string_view content) const {
  if (!uses_provenance(state_->run->policy())) return std::string{content};
  return blastwall::wrap(provenance, source, content);
}

bool Run::is_tool_invocation_from_trusted(std::string_view context, std::size_t offset) const {
  return !uses_provenance(state_->run->policy()) ||
         blastwall::is_tool_invocation_from_trusted(context, offset);
}

Outcome Run::exec(const std::vector<std::string>& argv, Streams streams) const {
  return or_throw(engine::execute(*state_->run, {argv, streams}));
}

Outcome Run::exec_shell(std::string_view command, Streams streams) const {
  return or_throw(engine::execute(*state_->run, {ShellCommand{std::string{command}}, streams}));
}

void Run::kill() const { or_throw(state_->run->kill()); }
void Run::end() const { or_throw(state_->run->end()); }

std::vector<Proposal> proposals(const ProposalFilter& filter) {
  std::vector<Proposal> found;
  or_throw(each_proposal(filter, [&](Proposal proposal) { found.push_back(std::move(proposal)); }));
  return found;
}

bool approve_proposal(const std::string& id) {
  return or_throw(answer_proposal(id, Answer::approve)).was_in_time;
}
bool deny_proposal(const std::string& id) { return or_throw(answer_proposal(id, Answer::deny)).was_in_time; }

}  // namespace blastwall
