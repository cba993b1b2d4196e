#include "policy/notebook.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace blastwall {

Notebook::Notebook(const std::string& state_dir, const std::string& subject)
    : folder_{join_path(notebooks_in(state_dir), sha256_hex(subject).substr(0, 32))} {}

std::set<std::string, std::less<>> Notebook::read(std::string_view list) const {
  const std::string text = read_file(join_path(folder_, list), SIZE_MAX - 1).value_or("");
  const std::vector<std::string_view> entries = split(text, '\0');
  return {entries.begin(), entries.end()};
}

Result<> Notebook::add(std::string_view list, const Strings& entries) const {
  if (entries.empty()) return {};
  BW_CHECK(make_folders(folder_));
  const std::string path = join_path(folder_, list);
  BW_TRY(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_APPEND));
  // The first separator ends an entry that a full disk has cut short.
  constexpr std::string_view kSeparator{"\0", 1};
  if (!write_all(file.get(), concat(kSeparator, join(entries, kSeparator))))
    return fail(errno, "write", path);
  return {};
}

std::string notebooks_in(const std::string& state_dir) { return state_dir + "/guard-1"; }

}  // namespace blastwall
