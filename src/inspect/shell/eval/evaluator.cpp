#include "inspect/shell/eval/evaluator.hpp"

#include <array>
#include <utility>

#include "base/path.hpp"

namespace blastwall::shell {
namespace {

constexpr std::size_t kMaxSeparators = 64;

bool climbs(std::string_view path) { return path == ".." || path.starts_with("../"); }

}  // namespace

Evaluator::Child::Child(Evaluator& shell, bool elevated)
    : shell_{shell},
      mark_{shell.variables_.mark()},
      locals_{shell.locals_.size()},
      was_elevated_{shell.elevated_} {
  shell_.elevated_ = was_elevated_ || elevated;
}

Evaluator::Child::~Child() {
  shell_.variables_.undo(mark_);
  shell_.locals_.resize(locals_);
  shell_.elevated_ = was_elevated_;
}

Evaluator::Evaluator(std::string_view source, const Surroundings& surroundings, Budget& budget,
                     Effects& effects)
    : surroundings_{surroundings}, budget_{budget}, effects_{effects}, places_{source} {
  const auto known_or_not = [](const std::string& path) {
    return path.empty() ? unknown_word() : literal(path);
  };
  variables_.set(kWorkingFolder, known_or_not(surroundings.cwd));
  variables_.set("HOME", known_or_not(surroundings.home));
  enter_new_shell();
  if (surroundings.home == "/root" || surroundings.home.starts_with("/home/")) {
    variables_.set("USER", literal(file_name(surroundings.home)));
  }
}

std::optional<std::string> Evaluator::finish() {
  // Last, so that they see the variables which the script sets after defining them.
  const std::array arguments{unknown_word()};
  while (!defined_functions_.empty()) {
    for (const Command* function : std::exchange(defined_functions_, {})) {
      if (called_functions_.contains(function)) continue;
      const Child child{*this};
      call(*function, arguments, {});
    }
  }
  return std::move(syntax_error_);
}

void Evaluator::emit(Effect effect, std::string_view spelt) {
  place_of(effect) = places_.of(spelt);
  budget_.room_in(effects_).push_back(std::move(effect));
}

void Evaluator::read_variable(const std::string& name) {
  if (variables_read_.insert(name).second) emit(ReadsVariable{name});
}

std::string Evaluator::field_separators() {
  const ValuePointer value = variables_.get("IFS");
  if (!value || value->items.empty()) return std::string{kBlanks};
  const std::string_view separators = std::string_view{value->items[0].text}.substr(0, kMaxSeparators);
  return std::string{is_known(separators) ? separators : kBlanks};
}

Word Evaluator::absolute(const Word& path) {
  if (path.text.starts_with('/') || path.text.starts_with(kUnknownPart)) return path;
  Word folder = variables_.get_word(kWorkingFolder);
  budget_.allocate(folder.text.size());
  if (path.text == ".") return folder;
  const bool has_dot = path.text.starts_with("./") && !path.text.starts_with(".//");
  return path_beneath(folder, has_dot ? slice(path, 2) : path);
}

void Evaluator::touch(const Word& path, Access access, bool recursive) {
  if (path.text.empty() || KnownFiles::is_pipe(path.text)) return;
  Word whole = absolute(path);
  if (access == Access::write || access == Access::remove) {
    // After `mkdir b && cd b`, a `../x` is not meant for the folder in which `cd` was skipped.
    const ValuePointer folder = climbs(path.text) ? variables_.get(kWorkingFolder) : nullptr;
    if (folder && folder->left_over) whole = path_beneath(unknown_word(), path);
    files_.forget(whole);
  }
  budget_.allocate(whole.text.size());
  emit(Touches{std::move(whole), access, recursive, {}}, path.text);
}

void Evaluator::change_folder(const Word& path) {
  if (path.text.empty()) return;
  touch(path, Access::look);
  const ValuePointer before = variables_.get(kWorkingFolder);
  const bool left_over = before && before->left_over && !path.text.starts_with('/');
  Word folder = left_over && climbs(path.text) ? unknown_word() : absolute(path);
  if (folder.text.starts_with('/')) {  // Unlike the kernel, cd takes `..` as a step back in the name.
    folder.text = normalize_path(folder.text);
    if (!folder.glob.empty()) folder.glob = normalize_path(folder.glob);
    if (folder.text.find_first_of("*?[") == kNowhere) folder.glob.clear();
  }
  variables_.set_alternatives("OLDPWD", {before});
  variables_.set(kWorkingFolder, Value{.items = {folder}, .left_over = left_over});
}

void Evaluator::print(Streams streams, std::string_view text) {
  if (!streams.output) return;
  budget_.allocate(text.size());
  if (text != kUnknownText || !streams.output->ends_with(kUnknownPart)) streams.output->append(text);
}

}  // namespace blastwall::shell
