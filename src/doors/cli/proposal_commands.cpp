#include "base/escaping.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/grants.hpp"
#include "engine/proposals.hpp"

namespace blastwall::cli {
namespace {

constexpr std::size_t kLabelWidth = 12;

/// Each line of a text gets a bar, so that no line of it can pass for one of ours.
std::string field(std::string_view label, std::string_view text) {
  std::string lines = "  " + padded(printable(label), kLabelWidth);
  if (text.find('\n') == std::string_view::npos) return concat(lines, printable(text), "\n");
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find('\n');
    lines += concat("| ", printable(replace_all(text.substr(0, end), "\t", "    ")), "\n");
    if (end != std::string_view::npos) lines += padded("", kLabelWidth + 2);
  }
  return lines;
}

std::string proposal_text(const Proposal& proposal) {
  std::string text = concat(proposal.id, "  ", name_of(proposal.state), "\n",
                            field("why", concat(proposal.rule, ": ", proposal.detail)),
                            field("run", proposal.run_id), field("workspace", proposal.workspace));
  if (!proposal.tenant.empty()) text += field("tenant", proposal.tenant);
  if (!proposal.agent.empty()) text += field("agent", proposal.agent);
  text += field("made", proposal.created_at);
  if (!proposal.expires_at.empty()) text += field("expires", proposal.expires_at);
  const Json args = Json::parse(proposal.args_json, nullptr, false);
  if (proposal.rule == kHeldFilesRule) {
    return text + field("diff", trim(text_at(args, "diff"))) +
           (proposal.may_hide_code
                ? field("warning", "this is not all of it, and the rest could hold commands")
                : "");
  }
  text += field("runs", proposal.is_sandboxed ? "in a sandbox" : "outside blastwall's sandbox");
  if (const Strings hosts =
          proposal.state == Proposal::State::pending ? engine::hosts_asked_for(proposal) : Strings{};
      !hosts.empty())
    text += field("opens", join(hosts, ", ") + ", until its run ends");
  text += field("tool", proposal.tool);
  if (!args.is_object()) text += field("args", proposal.args_json);
  for (const auto& [name, value] :
       args.is_object() ? args.get_ref<const Json::object_t&>() : Json::object_t{})
    text += field("." + name, value.is_string() ? value.get<std::string>() : to_line(value));
  if (proposal.may_hide_code)
    text += field("warning", "a [redacted] part could hold commands, not just a secret");
  return text;
}

Result<int> answer_command(const Arguments& arguments, Answer answer) {
  BW_TRY(const Ruling ruling, answer_proposal(arguments.operand, answer));
  if (!ruling.was_in_time) {
    const bool has_expired = ruling.proposal.state == Proposal::State::expired;
    say(has_expired ? "the proposal has expired, or its run is over; repeating the call makes a new one"
                    : concat("the proposal has been ", name_of(ruling.proposal.state), " already"));
    return 1;
  }
  if (ruling.proposal.rule == kHeldFilesRule) {
    say(answer == Answer::approve ? "approved: the files are in place"
                                  : "denied: the files stay as they are");
  } else {
    say(answer == Answer::approve ? "approved: the same call may now proceed, once"
                                  : "denied: that call is blocked");
  }
  if (!ruling.opened_hosts.empty())
    say(concat("its run may reach ", in_prose(ruling.opened_hosts, "and"), " from now on"));
  return 0;
}

}  // namespace

Result<int> proposal_list_command(const Arguments& arguments) {
  // Gathered first, so that a pager that waits holds no lock on the database.
  Strings entries;
  BW_CHECK(each_proposal({arguments.run.value_or(""), arguments.all}, [&](const Proposal& proposal) {
    entries.push_back(arguments.json ? to_line(to_json(proposal)) + "\n" : proposal_text(proposal));
  }));
  BW_CHECK(print(join(entries, arguments.json ? "" : "\n")));
  return 0;
}

Result<int> proposal_approve_command(const Arguments& arguments) {
  return answer_command(arguments, Answer::approve);
}
Result<int> proposal_deny_command(const Arguments& arguments) {
  return answer_command(arguments, Answer::deny);
}

}  // namespace blastwall::cli
