#include "workspace/transaction/ledger.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/codec.hpp"

namespace blastwall {

void fields(auto& codec, Base& base) {
  codec(base.in_root, base.in_layer, base.xattrs, base.index_digest, base.is_unknown, base.hides,
        base.is_uncopied);
}

void fields(auto& codec, Ledger& ledger) {
  codec(ledger.method, ledger.roots, ledger.left_out, ledger.began, ledger.surveyed, ledger.bases);
}

namespace {

constexpr std::string_view kLedgerMagic = "blastwall-ledger 1\n";

std::string layer_folder(const std::string& folder, std::string_view kind, std::size_t root) {
  return concat(folder, "/", kind, "-", std::to_string(root));
}

/// False with errno set.
bool write_to(const std::string& path, int flags, std::string_view content) {
  const Fd file{open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, S_IRUSR | S_IWUSR)};
  return file && write_all(file.get(), content);
}

}  // namespace

std::vector<Layer> Ledger::layers() const {
  std::vector<Layer> all;
  all.reserve(roots.size());
  for (std::size_t i = 0; i < roots.size(); ++i) {
    all.push_back(method == Method::overlay
                      ? Layer{roots[i], layer_folder(folder, "upper", i), layer_folder(folder, "work", i)}
                      : Layer{.root = roots[i], .copy = layer_folder(folder, "copy", i)});
  }
  return all;
}

std::string Ledger::in_layer(const std::string& path) const {
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (!is_within(path, roots[i])) continue;
    return layer_folder(folder, method == Method::overlay ? "upper" : "copy", i) +
           path.substr(roots[i].size());
  }
  return "";
}

std::optional<Method> method_of_layers(const std::string& folder) {
  if (!exists(folder + "/ledger")) return std::nullopt;
  return link_status(layer_folder(folder, "copy", 0)) ? Method::snapshot : Method::overlay;
}

Result<std::optional<Ledger>> load_ledger(const std::string& folder) {
  const std::string path = folder + "/ledger";
  const Result<std::string> content = read_file(path, SIZE_MAX - 1);
  if (!content && content.error().error_number() == ENOENT) return std::nullopt;
  if (!content) return tl::unexpected(content.error());
  Ledger ledger{.folder = folder};
  if (content->starts_with(kLedgerMagic)) {
    Decoder decoder{std::string_view{*content}.substr(kLedgerMagic.size())};
    decoder(ledger);
    if (decoder.is_complete()) return ledger;
  }
  return fail(concat(path, " is damaged or from a later release; use that release, or roll the run back"));
}

Result<> save_ledger(const Ledger& ledger) {
  Encoder encoder;
  encoder(ledger);
  const std::string content = concat(kLedgerMagic, encoder.take());
  const std::string path = ledger.folder + "/ledger";
  const std::string draft = path + ".draft";
  // The layers aren't synced, so this needn't be. Renaming over a file would make ext4 write it out.
  const bool is_saved = write_to(draft, O_CREAT | O_TRUNC, content) &&
                        (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0 ||
                         rename(draft.c_str(), path.c_str()) == 0);
  const int cause = errno;
  unlink(draft.c_str());
  if (is_saved) return {};
  // A commit that a full disk stopped has only times to correct, and those fit where the old ones are.
  const auto earlier = link_status(path);
  if (earlier && earlier->st_size == std::ssize(content) && write_to(path, 0, content)) return {};
  return fail(cause, "write", path);
}

}  // namespace blastwall
