#include "workspace/transaction/journal.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/codec.hpp"

namespace blastwall {

void fields(auto& codec, Node& node) { codec(node.stamp, node.digest); }
void fields(auto& codec, Swap& swap) { codec(swap.path, swap.stored, swap.incoming); }
void fields(auto& codec, FolderEdit& edit) { codec(edit.before, edit.after); }
void fields(auto& codec, Plan& plan) {
  codec(plan.phase, plan.is_undo, plan.id, plan.run_id, plan.undo_folder, plan.changes, plan.swaps,
        plan.folders);
}

namespace {

constexpr std::string_view kFormat = "blastwall-journal ";
constexpr std::string_view kJournalMagic = "blastwall-journal 1\n";

}  // namespace

Result<Journal> Journal::create(const std::string& path) {
  BW_TRY(Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND));
  return Journal{path, std::move(file)};
}

Result<> Journal::append(const Plan& plan, bool durably) {
  Encoder body;
  body(plan);
  const std::string bytes = body.take();
  Encoder frame;
  frame(bytes, sha256_hex(bytes));
  const std::string text = concat(size_ == 0 ? kJournalMagic : "", frame.take());
  bool is_written = write_all(file_.get(), text) && (!durably || fdatasync(file_.get()) == 0);
  if (is_written && durably && !has_durable_name_) {
    const Fd folder{open(std::string{parent_path(path_)}.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    is_written = has_durable_name_ = folder && fsync(folder.get()) == 0;
  }
  if (!is_written) {
    const int cause = errno;
    [[maybe_unused]] const int cut = ftruncate(file_.get(), size_);
    return fail(cause, "write", path_);
  }
  size_ += static_cast<off_t>(text.size());
  return {};
}

Result<std::optional<Plan>> Journal::read(const std::string& path) {
  BW_TRY(const std::string content, read_file(path, SIZE_MAX - 1));
  if (!content.starts_with(kJournalMagic)) {
    if (!content.starts_with(kFormat) || kJournalMagic.starts_with(content)) return std::nullopt;
    return fail(concat(path, " is from a later release of blastwall; use that release"));
  }
  std::string last;
  for (Decoder frames{std::string_view{content}.substr(kJournalMagic.size())};;) {
    std::string bytes;
    std::string checksum;
    frames(bytes, checksum);
    if (checksum != sha256_hex(bytes)) break;
    last = std::move(bytes);
  }
  if (last.empty()) return std::nullopt;
  Plan plan;
  Decoder decoder{last};
  decoder(plan);
  if (!decoder.is_complete()) return fail(concat(path, " is damaged"));
  return plan;
}

}  // namespace blastwall
