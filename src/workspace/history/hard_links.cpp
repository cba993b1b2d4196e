#include "workspace/history/hard_links.hpp"

#include "workspace/history/span_writer.hpp"
#include "workspace/transaction/copier.hpp"

namespace blastwall::history {

void search(Disk& disk, const Setup& setup, const std::string& top,
            const std::function<bool(const std::string& path, const Stamp& stamp)>& wants_more) {
  bool goes_on = true;
  static_cast<void>(disk.walk(top, [&](const std::string& path, const Stamp& stamp) {
    goes_on = goes_on && wants_more(path, stamp);
    // The disk unlocks the user's own folders. Another's that is closed would end the walk.
    return goes_on && path != setup.state_dir &&
           (!stamp.is_folder() || stamp.owner == geteuid() || access(path.c_str(), R_OK | X_OK) == 0);
  }));
}

Lineage::Lineage(const Catalog& catalog) {
  for (const SpanName& name : catalog.spans()) {
    const std::optional<Span> span =
        name.kind == SpanName::Kind::call ? std::nullopt : Span::read(name.folder).value_or(std::nullopt);
    if (!span) continue;
    for (const Entry& entry : span->entries()) {
      if (!entry.after || entry.after->stands_for == FileId{}) continue;
      const auto earlier = originals_.find(entry.after->stands_for);
      originals_[lasting_id(entry.after->stamp)] =
          earlier == originals_.end() ? entry.after->stands_for : earlier->second;
    }
  }
}

FileId Lineage::original_of(const Stamp& stamp) const {
  const auto known = originals_.find(lasting_id(stamp));
  return known == originals_.end() ? lasting_id(stamp) : known->second;
}

void detach(Disk& disk, const Strings& stored) {
  std::map<FileId, std::vector<std::pair<std::string, Stamp>>> files;
  for (const std::string& path : stored) {
    const Stamp stamp = disk.stamp(path).value_or(Stamp{});
    if (stamp.is_file() && stamp.bytes_used <= kLargestCopy) files[id_of(stamp)].emplace_back(path, stamp);
  }
  for (const auto& [id, names] : files) {
    if (names.size() >= names[0].second.links) continue;
    for (const auto& [path, stamp] : names) {
      const std::string copy = path + ".blastwall-copy";
      if (!Copier{disk}.copy(path, stamp, copy) || !disk.rename(copy, path, 0))
        static_cast<void>(disk.remove(copy));
    }
  }
}

}  // namespace blastwall::history
