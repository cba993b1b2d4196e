#pragma once

#include <csignal>

#include "doors/cli/arguments.hpp"
#include "policy/policy_edit.hpp"

// Each returns the exit status.
namespace blastwall::cli {

// call_commands.cpp
Result<int> exec_command(const Arguments& arguments);
Result<int> check_command(const Arguments& arguments);
Result<int> explain_command(const Arguments& arguments);

// run_commands.cpp
Result<int> run_start_command(const Arguments& arguments);
Result<int> run_show_command(const Arguments& arguments);
Result<int> run_list_command(const Arguments& arguments);
Result<int> run_kill_command(const Arguments& arguments);
Result<int> run_resume_command(const Arguments& arguments);
Result<int> run_end_command(const Arguments& arguments);

// log_command.cpp
Result<int> log_command(const Arguments& arguments);

// audit_commands.cpp
Result<int> audit_command(const Arguments& arguments);
Result<int> report_command(const Arguments& arguments);
Result<int> learn_command(const Arguments& arguments);

// verify_command.cpp
Result<int> audit_verify_command(const Arguments& arguments);

// prune_commands.cpp
Result<int> prune_command(const Arguments& arguments);
Result<int> retention_command(const Arguments& arguments);
/// Starts `blastwall prune` in the background if the retention calls for it. Returns its process id, or 0.
int start_prune_if_due();

// change_commands.cpp
Result<int> diff_command(const Arguments& arguments);
Result<int> commit_command(const Arguments& arguments);
Result<int> rollback_command(const Arguments& arguments);
Result<int> undo_command(const Arguments& arguments);
Result<int> redo_command(const Arguments& arguments);

// provenance_commands.cpp
Result<int> provenance_wrap_command(const Arguments& arguments);
Result<int> provenance_trusted_command(const Arguments& arguments);

// proposal_commands.cpp
Result<int> proposal_list_command(const Arguments& arguments);
Result<int> proposal_approve_command(const Arguments& arguments);
Result<int> proposal_deny_command(const Arguments& arguments);

// hook_commands.cpp
Result<int> hook_command(const Arguments& arguments);
Result<int> install_command(const Arguments& arguments);
Result<int> uninstall_command(const Arguments& arguments);
/// The commands that agents start, which must be quick and so skip the parser. Nothing for any other.
std::optional<int> answer_agent(const Command& hook, std::span<const std::string> words);

// launch_command.cpp
Result<int> launch_command(const Arguments& arguments);

// mcp_commands.cpp
Result<int> mcp_command(const Arguments& arguments);
Result<int> mcp_approve_command(const Arguments& arguments);

// image_commands.cpp
Result<int> image_build_command(const Arguments& arguments);
Result<int> image_list_command(const Arguments& arguments);

// service_commands.cpp
/// The last that one of the options in `Arguments::service` was given.
std::string value_of(const Arguments& arguments, const char* flag, const char* otherwise = "");
/// Before any thread starts. Blocks these signals, so that only the caller takes them, and returns them.
sigset_t prepare_to_serve(std::initializer_list<int> endings);
Result<int> serve_command(const Arguments& arguments);
Result<int> token_create_command(const Arguments& arguments);
Result<int> token_list_command(const Arguments& arguments);
Result<int> token_revoke_command(const Arguments& arguments);

// ui_command.cpp
Result<int> ui_command(const Arguments& arguments);

// grant_commands.cpp
Result<int> allow_command(const Arguments& arguments);
/// Audits the grant that was added to the file, saves that, and says so.
Result<> save_for_project(const ProjectPolicy& file, const Options& grant);

// init_command.cpp
Result<int> init_command(const Arguments& arguments);

// setup_commands.cpp
Result<int> policy_show_command(const Arguments& arguments);
Result<int> trust_command(const Arguments& arguments);
Result<int> doctor_command(const Arguments& arguments);

}  // namespace blastwall::cli
