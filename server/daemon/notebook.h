// The notes that processes leave for later ones: see `Recall` in tierup.proto.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "proto/tierup.pb.h"
#include "server/cache/blob_cache.h"

namespace tierup::server {

/// Each book is one entry of the cache, and is named by its key. Thread-safe.
class Notebook {
 public:
  explicit Notebook(BlobCache& cache) : cache_(cache) {}

  /// `found` gets a serialized Notes, perhaps later and on another thread.
  void recall(const std::string& book, const std::function<void(const std::string&)>& found);
  void add(const std::string& book, const wire::Note& note);
  void save();

 private:
  void saveAll();
  void saveBook(const std::string& book, const std::vector<wire::Note>& notes);

  BlobCache& cache_;
  std::mutex mutex_;
  /// By book, the oldest first.
  std::unordered_map<std::string, std::vector<wire::Note>> unsaved_;
  size_t unsavedBytes_ = 0;
  std::chrono::steady_clock::time_point lastSave_ = std::chrono::steady_clock::now();
};

}  // namespace tierup::server
