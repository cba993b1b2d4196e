#include "workspace/transaction/ledger.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/codec.hpp"

namespace blastwall {

/// A base as version 1 stored it.
struct FirstBase : Base {};

void fields(auto& codec, FirstBase& base) {
  codec(base.in_root, base.in_layer, base.xattrs, base.index_digest, base.is_unknown, base.hides,
        base.is_uncopied);
}

void fields(auto& codec, Base& base) {
  codec(base.in_root, base.in_layer, base.xattrs, base.index_digest, base.is_unknown, base.hides,
        base.is_uncopied, base.twin.stamp, base.twin.digest);
}

void fields(auto& codec, OpenFolder& folder) { codec(folder.changed, folder.is_new); }

void fields(auto& codec, Ledger& ledger) {
  codec(ledger.method, ledger.roots, ledger.left_out, ledger.began, ledger.surveyed, ledger.open_folders,
        ledger.mere_copies, ledger.page_files);
}

namespace {

constexpr std::string_view kFirstLedgerMagic = "blastwall-ledger 1\n";
constexpr std::string_view kLedgerMagic = "blastwall-ledger 2\n";

std::string layer_folder(const std::string& folder, std::string_view kind, std::size_t root) {
  return concat(folder, "/", kind, "-", std::to_string(root));
}

/// False with errno set.
bool write_to(const std::string& path, int flags, std::string_view content) {
  const Fd file{open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, S_IRUSR | S_IWUSR)};
  return file && write_all(file.get(), content);
}

/// A commit that a full disk stopped has only times to correct, and those fit where the old ones are.
Result<> overwrite_after(int cause, const std::string& path, std::string_view content) {
  const auto earlier = link_status(path);
  if (earlier && earlier->st_size == std::ssize(content) && write_to(path, 0, content)) return {};
  return fail(cause, "write", path);
}

tl::unexpected<Failure> damaged_ledger(const std::string& path) {
  return fail(concat(path, " is damaged or from a later release; use that release, or roll the run back"));
}

/// FNV-1a, which unlike std::hash is the same in every build.
std::size_t page_of(std::string_view parent) {
  std::uint32_t hash = 2166136261U;
  for (const char c : parent) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return hash % Ledger::kPages;
}

std::string page_path(const Ledger& ledger, std::size_t page, char file) {
  return concat(ledger.folder, "/bases-", std::to_string(page)) + file;
}

Result<> read_page(Ledger& ledger, std::size_t page) {
  if (ledger.page_files[page] == Ledger::kNoPage || ledger.read_pages.contains(page)) return {};
  const std::string path = page_path(ledger, page, ledger.page_files[page]);
  BW_TRY(std::string content, read_file(path, SIZE_MAX - 1));
  Decoder decoder{content};
  decoder(ledger.bases);
  if (!decoder.is_complete()) return damaged_ledger(path);
  ledger.read_pages[page] = std::move(content);
  return {};
}

/// The pages that differ from those on disk.
std::map<std::size_t, std::string> changed_pages(const Ledger& ledger) {
  std::map<std::size_t, std::pair<std::size_t, Encoder>> entries;
  for (const auto& [page, content] : ledger.read_pages) entries[page];
  for (const auto& [path, base] : ledger.bases) {
    auto& [count, encoder] = entries[page_of(parent_path(path))];
    ++count;
    encoder(path, base);
  }
  std::map<std::size_t, std::string> changed;
  for (auto& [page, listed] : entries) {
    Encoder count;
    count(listed.first);
    std::string content = count.take() + listed.second.take();
    const auto earlier = ledger.read_pages.find(page);
    if (earlier == ledger.read_pages.end() || earlier->second != content) changed[page] = std::move(content);
  }
  return changed;
}

/// The layers aren't synced, so this needn't be. Renaming over a file would make ext4 write it out.
Result<> write_head(const Ledger& ledger) {
  Encoder encoder;
  encoder(ledger);
  const std::string content = concat(kLedgerMagic, encoder.take());
  const std::string path = ledger.folder + "/ledger";
  const std::string draft = path + ".draft";
  const bool is_saved = write_to(draft, O_CREAT | O_TRUNC, content) &&
                        (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0 ||
                         rename(draft.c_str(), path.c_str()) == 0);
  const int cause = errno;
  unlink(draft.c_str());
  return is_saved ? Result<>{} : overwrite_after(cause, path, content);
}

/// Version 1 was one file. The next survey finds the open folders beneath the roots.
bool decode_first_version(std::string_view bytes, Ledger& ledger) {
  ByPath<FirstBase> bases;
  Decoder decoder{bytes};
  decoder(ledger.method, ledger.roots, ledger.left_out, ledger.began, ledger.surveyed, bases);
  ledger.bases.insert(bases.begin(), bases.end());
  if (ledger.method != Method::overlay) return decoder.is_complete();
  for (const std::string& root : ledger.roots) ledger.open_folders[root];
  for (const auto& [path, base] : bases) {
    const bool was_only_opened = !base.in_layer.is_folder() && base.in_layer.inode != base.in_root.inode;
    if (base.hides && (was_only_opened || !base.index_digest.empty())) ledger.note_mere_copy(path, base);
  }
  return decoder.is_complete();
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

void Ledger::note_mere_copy(const std::string& path, const Base& base) {
  mere_copies[path] = base.is_unknown ? -1 : base.in_root.changed;  // No file has the time -1.
}

Result<> Ledger::read_bases_in(std::string_view parent) { return read_page(*this, page_of(parent)); }

Result<> Ledger::read_all_bases() {
  for (std::size_t page = 0; page < kPages; ++page) BW_CHECK(read_page(*this, page));
  return {};
}

Result<std::optional<Ledger>> open_ledger(const std::string& folder) {
  const std::string path = folder + "/ledger";
  const Result<std::string> content = read_file(path, SIZE_MAX - 1);
  if (!content && content.error().error_number() == ENOENT) return std::nullopt;
  if (!content) return tl::unexpected(content.error());
  Ledger ledger{.folder = folder};
  const std::string_view bytes = *content;
  if (bytes.starts_with(kLedgerMagic)) {
    Decoder decoder{bytes.substr(kLedgerMagic.size())};
    decoder(ledger);
    if (decoder.is_complete() && ledger.page_files.size() == Ledger::kPages) return ledger;
  } else if (bytes.starts_with(kFirstLedgerMagic) &&
             decode_first_version(bytes.substr(kFirstLedgerMagic.size()), ledger)) {
    return ledger;
  }
  return damaged_ledger(path);
}

Result<std::optional<Ledger>> load_ledger(const std::string& folder) {
  BW_TRY(auto ledger, open_ledger(folder));
  if (ledger) BW_CHECK(ledger->read_all_bases());
  return ledger;
}

Result<> save_ledger(Ledger& ledger) {
  const std::string earlier = ledger.page_files;
  std::map<std::size_t, std::string> pages = changed_pages(ledger);
  const Result<> saved = [&]() -> Result<> {
    for (const auto& [page, content] : pages) {
      const char other = earlier[page] == 'a' ? 'b' : 'a';
      if (write_to(page_path(ledger, page, other), O_CREAT | O_TRUNC, content)) {
        ledger.page_files[page] = other;
      } else {
        const int cause = errno;
        BW_CHECK(overwrite_after(cause, page_path(ledger, page, earlier[page]), content));
      }
    }
    return write_head(ledger);
  }();
  if (!saved) ledger.page_files = earlier;
  for (auto& [page, content] : pages) {
    unlink(page_path(ledger, page, ledger.page_files[page] == 'a' ? 'b' : 'a').c_str());
    if (saved) ledger.read_pages[page] = std::move(content);
  }
  return saved;
}

}  // namespace blastwall
