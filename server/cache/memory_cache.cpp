#include "server/cache/memory_cache.h"

#include <algorithm>

#include "server/cache/key.h"

namespace tierup::server {
namespace {

/// About what an entry takes besides its blob.
constexpr size_t kEntryOverhead = 256;
constexpr auto kLongAway = std::chrono::hours(1);

}  // namespace

Blob MemoryCache::find(const std::string& key, Clock::time_point now) {
  const auto share = shares_.find(tenantTagOf(key));
  if (share == shares_.end()) {
    return nullptr;
  }
  share->second.lastUse = now;
  const Blob* blob = share->second.blobs.find(key);
  return blob != nullptr ? *blob : nullptr;
}

void MemoryCache::insert(const std::string& key, const Blob& blob, Clock::time_point now) {
  Share& own = shares_.try_emplace(tenantTagOf(key), std::min(capacity_, quota_)).first->second;
  own.lastUse = now;
  bytes_ -= own.blobs.cost();
  own.blobs.insert(key, blob, blob->size() + kEntryOverhead);
  bytes_ += own.blobs.cost();
  while (bytes_ > capacity_) {
    const auto loser = std::ranges::max_element(shares_, {}, [&](const auto& each) {
      return std::pair(now - each.second.lastUse > kLongAway, each.second.blobs.cost());
    });
    LruCache<Blob>& blobs = loser->second.blobs;
    bytes_ -= blobs.dropOldest();
    if (blobs.size() == 0) {
      shares_.erase(loser);
    }
  }
}

void MemoryCache::clear() {
  shares_.clear();
  bytes_ = 0;
}

}  // namespace tierup::server
