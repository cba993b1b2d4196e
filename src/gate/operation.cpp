#include "gate/operation.hpp"

#include "inspect/names.hpp"

namespace blastwall {

Operation::Operation(const Invokes& invokes) {
  const std::string_view name = invokes.action;
  const std::size_t colon = name.find(':');  // As in a policy's `iam:CreateUser`.
  const bool names_service = colon != std::string_view::npos;
  service = snake_case(names_service ? name.substr(0, colon) : std::string_view{invokes.service});
  action = snake_case(name.substr(names_service ? colon + 1 : 0));
}

bool Operation::only_reads() const {
  return is_listed(action, "get_* list_* describe_* simulate_* test_* *_get *_list");
}

std::optional<Invokes> aws_call_of(const Command& command) {
  if (!command.is("aws aws2") || command.is_dry_run()) return std::nullopt;
  const auto words = command.operands(
      "--profile --region --output --endpoint-url --query --color --ca-bundle --cli-read-timeout "
      "--cli-connect-timeout --cli-binary-format");
  if (words.size() < 2 || (words.size() <= 3 && words.back() == "help" &&
                           !command.runs().args[command.runs().args.size() - 2].text.starts_with('-'))) {
    return std::nullopt;
  }
  return Invokes{std::string{words[0]}, std::string{words[1]}};
}

}  // namespace blastwall
