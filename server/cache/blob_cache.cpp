#include "server/cache/blob_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/cache/folder.h"

namespace tierup::server {
namespace {

size_t bytesOf(uint32_t mebibytes) { return size_t{mebibytes} << 20U; }

size_t quotaOf(const CacheOptions& options) {
  return bytesOf(options.tenantMiB > 0 ? options.tenantMiB : options.sizeMiB);
}

}  // namespace

BlobCache::BlobCache(const CacheOptions& options)
    : options_(options),
      memory_(bytesOf(std::min(options.memoryMiB, options.sizeMiB)), quotaOf(options)),
      disk_(options.folder, bytesOf(options.sizeMiB), quotaOf(options)),
      writer_(std::bind_front(&BlobCache::keepOnDisk, this), [this] { tendDisk(); }) {
  if (!options.shared.url.empty()) {
    shared_.emplace(options.shared);
  }
}

Blob BlobCache::findInMemory(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  return memory_.find(key);
}

Blob BlobCache::find(const std::string& key) {
  Blob blob = findInMemory(key);
  blob = blob ? blob : writer_.find(key);
  if (std::optional<std::string> stored = blob ? std::nullopt : disk_.find(key)) {
    blob = std::make_shared<std::string>(std::move(*stored));
    keepInMemory(key, blob);
  }
  if (blob) {
    disk_.noteUse(key);
  }
  return blob;
}

void BlobCache::findShared(const std::string& key, const std::function<void(Blob)>& found) {
  if (!shared_) {
    return found(nullptr);
  }
  shared_->find(key, [this, key, found](std::optional<std::string> value) {
    const Blob blob = value ? std::make_shared<std::string>(std::move(*value)) : nullptr;
    if (blob) {
      keepInMemory(key, blob);
      writer_.add(key, blob);
    }
    found(blob);
  });
}

void BlobCache::insert(const std::string& key, const Blob& blob) {
  keepOffDisk(key, blob);
  keepOnDisk(key, blob);
}

void BlobCache::insertWithoutWaiting(const std::string& key, const Blob& blob) {
  keepOffDisk(key, blob);
  writer_.add(key, blob);
}

void BlobCache::keepOffDisk(const std::string& key, const Blob& blob) {
  keepInMemory(key, blob);
  if (shared_) {
    shared_->insert(key, *blob);
  }
}

void BlobCache::clear() {
  writer_.clear();
  disk_.clear();
  const std::scoped_lock lock(mutex_);
  memory_.clear();
}

void BlobCache::describe(admin::Status& whole) {
  admin::Cache& status = *whole.mutable_cache();
  // First, so that an entry that is written meanwhile counts at least once.
  const size_t unwritten = writer_.unwritten();
  DiskCache::Usage usage = disk_.usage();
  for (admin::Tenant& tenant : *whole.mutable_tenants()) {
    tenant.set_cache_bytes(usage.shares[tenant.tag()]);
  }
  status.set_entries(usage.entries);
  status.set_bytes(usage.bytes);
  status.set_max_bytes(bytesOf(options_.sizeMiB));
  status.set_folder(options_.folder);
  status.set_unwritten_entries(unwritten);
  status.set_disk_problem(disk_.problem());
  if (shared_) {
    shared_->describe(status);
  }
  const std::scoped_lock lock(mutex_);
  status.set_memory_bytes(memory_.bytes());
}

void BlobCache::keepInMemory(const std::string& key, const Blob& blob) {
  const std::scoped_lock lock(mutex_);
  memory_.insert(key, blob);
}

void BlobCache::keepOnDisk(const std::string& key, const Blob& blob) {
  disk_.insert(key, *blob);
  const std::string problem = disk_.problem();
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(hasDiskFailed_, !problem.empty()) && hasDiskFailed_) {
    spdlog::warn("new code is kept in memory only: {:?}", problem);
  }
}

void BlobCache::tendDisk() {
  disk_.saveUses();
  tendCacheFolder(options_.folder, bytesOf(options_.sizeMiB));
}

}  // namespace tierup::server
