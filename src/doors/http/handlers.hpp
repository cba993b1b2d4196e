#pragma once

#include "doors/http/request.hpp"

// Each answers, or returns the failure that becomes the answer. Its name is its operationId in openapi.json.
namespace blastwall::http {

// dashboard.cpp. It is no part of the API.
Result<> dashboard(Request& request);

// run_handlers.cpp
Result<> create_run(Request& request);
Result<> show_run(Request& request);
Result<> end_run(Request& request);
Result<> kill_run(Request& request);
Result<> provenance_wrap(Request& request);
Result<> provenance_trusted(Request& request);

// timeline_handlers.cpp
Result<> list_log(Request& request);
Result<> summarize_log(Request& request);
Result<> export_log(Request& request);
Result<> diff(Request& request);
Result<> commit(Request& request);
Result<> rollback(Request& request);
Result<> undo(Request& request);
Result<> redo(Request& request);
Result<> allow(Request& request);
Result<> resume(Request& request);
Result<> show_proposal(Request& request);
Result<> approve_proposal(Request& request);
Result<> deny_proposal(Request& request);

// call_handlers.cpp
Result<> check(Request& request);
Result<> exec(Request& request);

// record_handlers.cpp
Result<> list_runs(Request& request);
Result<> list_audit(Request& request);
Result<> verify_audit(Request& request);
Result<> report(Request& request);
Result<> learn(Request& request);
Result<> rates(Request& request);
Result<> list_proposals(Request& request);
Result<> redeem_ticket(Request& request);
Result<> whoami(Request& request);
Result<> create_token(Request& request);
Result<> list_tokens(Request& request);
Result<> revoke_token(Request& request);
Result<> ready(Request& request);

}  // namespace blastwall::http
