#include "inspect/patch.hpp"

#include <array>

#include "base/text.hpp"

namespace blastwall {
namespace {

struct Header {
  std::string_view start;
  Access access;
};

constexpr auto kHeaders = std::to_array<Header>({{"*** Add File:", Access::write},
                                                 {"*** Update File:", Access::write},
                                                 {"*** Move to:", Access::write},
                                                 {"*** Delete File:", Access::remove}});

/// The name in a `---` or `+++` line, without its date, its quotes and git's prefix.
std::string_view name_in_diff_line(std::string_view line) {
  std::string_view name = trim(line.substr(4, line.find('\t', 4) - 4));
  if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
  return name.starts_with("a/") || name.starts_with("b/") ? name.substr(2) : name;
}

}  // namespace

std::vector<PatchedFile> files_in_patch(std::string_view patch) {
  std::vector<PatchedFile> files;
  const auto add = [&files](std::string_view name, Access access) {
    if (!name.empty() && name != "/dev/null") files.push_back({name, access});
  };
  std::string_view previous;
  for (const std::string_view line : split(patch, '\n')) {
    const std::string_view bare = trim(line);  // apply_patch accepts an indented header.
    for (const Header& header : kHeaders) {
      if (bare.starts_with(header.start)) add(trim(bare.substr(header.start.size())), header.access);
    }
    if (previous.starts_with("--- ") && line.starts_with("+++ ")) {
      add(name_in_diff_line(previous), Access::write);
      add(name_in_diff_line(line), Access::write);
    }
    for (const std::string_view start : {"rename from ", "rename to ", "copy to "}) {
      if (line.starts_with(start)) add(trim(line.substr(start.size())), Access::write);
    }
    previous = line;
  }
  return files;
}

}  // namespace blastwall
