#include "policy/trust.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

std::string record_path(const std::string& state_dir, const std::string& path) {
  return concat(state_dir, "/trusted/", sha256_hex(path));
}

std::string record_of(std::string_view content) {
  return concat("blastwall-trust 1 ", sha256_hex(content), "\n");
}

}  // namespace

Result<> record_trust(const std::string& state_dir, const std::string& path, std::string_view content) {
  BW_CHECK(make_folders(state_dir + "/trusted"));
  return replace_file(record_path(state_dir, path), record_of(content));
}

Result<> require_trust(const std::string& state_dir, const std::string& path, std::string_view content) {
  const auto record = read_file(record_path(state_dir, path), 4096);
  if (record && *record == record_of(content)) return {};
  return fail(
      concat(path, record ? " has changed since it was trusted" : " is not trusted yet",
             ", and an agent could have written it. Read it, then run `blastwall trust` in that folder"));
}

}  // namespace blastwall
