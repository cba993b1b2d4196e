#include "gate/command.hpp"

#include "inspect/names.hpp"

namespace blastwall {

bool Command::has_argument(WordList table) const {
  return std::ranges::any_of(runs_.args, [&](const Word& word) { return is_listed(word.text, table); });
}

bool Command::has_flag(std::string_view letters) const {
  for (const Word& word : runs_.args) {
    const std::string_view text = word.text;
    if (text == "--") break;
    if (!text.starts_with('-') || text.starts_with("--")) continue;
    const std::string_view bundle = text.substr(0, text.find_first_of("/=. "));
    if (bundle.find_first_of(letters) != std::string_view::npos) return true;
  }
  return false;
}

bool Command::has_option(WordList table) const {
  for (const Word& word : runs_.args) {
    const std::string_view text = word.text;
    const bool is_named = is_listed(text, table) || is_listed(text.substr(0, text.find('=')), table);
    if (is_named && !text.ends_with("=false") && !text.ends_with("=none")) return true;
    if (text == "--") break;
  }
  return false;
}

std::vector<std::string_view> Command::values(WordList options) const {
  std::vector<std::string_view> found;
  for (std::size_t i = 0; i < runs_.args.size(); ++i) {
    const std::string_view text = runs_.args[i].text;
    const std::size_t equals = text.find('=');
    if (!is_listed(text.substr(0, equals), options)) continue;
    if (equals != std::string_view::npos) {
      found.push_back(text.substr(equals + 1));
    } else if (++i < runs_.args.size()) {
      found.emplace_back(runs_.args[i].text);
    }
  }
  return found;
}

std::vector<std::string_view> Command::operands(WordList options_with_values) const {
  std::vector<std::string_view> found;
  bool options_ended = false;
  for (std::size_t i = 0; i < runs_.args.size(); ++i) {
    const std::string_view text = runs_.args[i].text;
    if (options_ended || text == "-" || !text.starts_with('-')) {
      found.push_back(text);
    } else if (text == "--") {
      options_ended = true;
    } else if (is_listed(text, options_with_values)) {
      ++i;
    }
  }
  return found;
}

bool Command::only_explains() const {
  // After a short option it may be that option's value, and after `--` it is an operand.
  std::string_view previous;
  for (const Word& word : runs_.args) {
    if (word.text == "--") break;
    const bool may_be_value = previous.starts_with('-');
    if (word.text == "--help" && !may_be_value) return true;
    previous = word.text;
  }
  return runs_.args.size() == 1 && is_listed(runs_.args.front().text, "--version -V -h") &&
         !is("shutdown halt poweroff reboot");
}

bool Command::is_dry_run() const {
  return has_option("--dry-run --dryrun --dryRun --what-if --validate-only --generate-cli-skeleton -help");
}

}  // namespace blastwall
