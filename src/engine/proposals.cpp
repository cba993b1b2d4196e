#include "engine/proposals.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "engine/grants.hpp"
#include "engine/held.hpp"
#include "policy/settings.hpp"
#include "store/store.hpp"

namespace blastwall {

Result<> each_proposal(const ProposalFilter& filter, const std::function<void(Proposal)>& visit) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const RunRecord run, filter.run_id.empty() ? RunRecord{} : store.find_run(filter.run_id));
  return store.each_proposal({run.id, filter.all}, [&](Proposal proposal) {
    add_true_diff(state_dir, proposal);
    visit(std::move(proposal));
  });
}

Result<Ruling> answer_proposal(const std::string& id, Answer answer) {
  BW_TRY(const std::string state_dir, state_folder());
  const std::string missing = concat("there is no proposal \"", shorten(id, 80), "\"");
  Store store{state_dir};
  // Under Landlock alone a hidden file exists, and can't be opened.
  if (!store.is_shared() &&
      (!exists(state_dir + "/blastwall.db") || !open_file(state_dir, O_RDONLY | O_DIRECTORY))) {
    return fail(concat(missing, " in ", state_dir,
                       ". No sandbox can see proposals: a person must answer from outside it, with the run's "
                       "BLASTWALL_STATE_DIR"));
  }
  BW_TRY(const std::string whole, store.whole_id(IdKind::proposal, lowercase(trim(id))));
  BW_TRY(auto ruling, rule_on(store, whole, answer == Answer::approve));
  if (!ruling) return fail(missing + "; `blastwall proposal list`, outside any sandbox, shows the ids");
  if (answer == Answer::approve && ruling->was_in_time) {
    BW_TRY(ruling->opened_hosts, engine::open_approved_hosts(ruling->proposal));
  }
  return std::move(*ruling);
}

Json to_json(const Proposal& proposal) {
  return {{"id", proposal.id},
          {"status", name_of(proposal.state)},
          {"run_id", proposal.run_id},
          {"workspace", proposal.workspace},
          {"tenant_id", or_null(proposal.tenant)},
          {"agent_id", or_null(proposal.agent)},
          {"tool", proposal.tool},
          {"args", Json::parse(proposal.args_json, nullptr, false)},
          {"sandboxed", proposal.is_sandboxed},
          {"may_hide_code", proposal.may_hide_code},
          {"phase", proposal.phase},
          {"rule", proposal.rule},
          {"detail", proposal.detail},
          {"created_at", proposal.created_at},
          {"expires_at", or_null(proposal.expires_at)}};
}

}  // namespace blastwall
