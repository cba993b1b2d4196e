#include "support/scratch.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall {

Scratch::Scratch() : root_{resolve_path("/var/tmp") + "/blastwall-test-XXXXXX"} {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("can't make a folder in /var/tmp");
  for (const char* name : {"ws", "home", "outside"}) std::filesystem::create_directory(path(name));
}

Scratch::~Scratch() { [[maybe_unused]] const auto removed = remove_tree(root_); }

std::string Scratch::path(std::string_view relative) const { return join_path(root_, relative); }

std::string Scratch::write(std::string_view relative, std::string_view content) const {
  std::string file = path(relative);
  std::filesystem::create_directories(parent_path(file));
  std::ofstream{file, std::ios::binary} << content;
  return file;
}

std::string Scratch::read(std::string_view relative) const {
  return read_file(path(relative), std::size_t{1} << 26).value_or("(missing)");
}

}  // namespace blastwall
