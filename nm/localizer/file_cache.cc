#include "nm/localizer/file_cache.h"

namespace heddle::nm {

FileCache::Lease FileCache::Acquire(const FileSource& source, const Ticket& ticket, Ready ready) {
  std::string owner;
  if (source.visibility == FileSource::Visibility::kPrivate) owner = "user " + ticket.user;
  if (source.visibility == FileSource::Visibility::kApplication)
    owner = ToString(ticket.id.application());
  const auto [position, added] = entries_.try_emplace({owner, source}, std::make_shared<Entry>());
  Entry& entry = *position->second;
  entry.last_use = ++uses_;
  if (added) {
    entry.folder = layout_.CacheDir(uses_);
    fetchers_.Run(
        [source, folder = entry.folder, limit = settings_.max_unpacked_bytes] {
          return Fetch(source, folder, limit);
        },
        [this, position = position](const Result<Fetched>& fetched) { Finish(position, fetched); });
  }
  if (entry.fetched) {
    ready(entry.fetched->path);
  } else {
    entry.waiting.push_back(std::move(ready));
  }
  return position->second;
}

void FileCache::Finish(Entries::iterator entry, const Result<Fetched>& fetched) {
  const std::vector<Ready> waiting = std::exchange(entry->second->waiting, {});
  if (fetched) {
    entry->second->fetched = *fetched;
    bytes_ += fetched->bytes;
    Trim();
  } else {
    Drop(entry);  // The next container to want it tries again.
  }
  for (const Ready& ready : waiting)
    ready(fetched ? Result<fs::path>(fetched->path) : Failure(fetched.error()));
}

void FileCache::Trim() {
  if (bytes_ <= settings_.cache_bytes) return;
  std::map<uint64_t, Entries::iterator> unused;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.use_count() == 1 && entry->second->fetched)
      unused[entry->second->last_use] = entry;
  }
  for (const auto& [last_use, entry] : unused) {
    if (bytes_ > settings_.cache_bytes) Drop(entry);
  }
}

void FileCache::DropApplication(const ApplicationId& id) {
  const std::string owner = ToString(id);
  for (auto entry = entries_.lower_bound({owner, {.scheme = "", .path = ""}});
       entry != entries_.end() && entry->first.first == owner;) {
    entry = Drop(entry);
  }
  Trim();
}

FileCache::Entries::iterator FileCache::Drop(Entries::iterator entry) {
  if (const std::optional<Fetched>& fetched = entry->second->fetched) bytes_ -= fetched->bytes;
  janitor_.Remove(entry->second->folder);
  return entries_.erase(entry);
}

}  // namespace heddle::nm
