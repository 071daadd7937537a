// The notes that a program's processes leave for later ones: see `Recall` in tierup.proto.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "proto/tierup.pb.h"
#include "server/cache/blob_cache.h"

namespace tierup::server {

/// One session's view of them. They are one entry of the cache.
class Notebook {
 public:
  Notebook(BlobCache& cache, std::string key) : cache_(cache), key_(std::move(key)) {}
  ~Notebook() { save(); }
  Notebook(const Notebook&) = delete;
  Notebook& operator=(const Notebook&) = delete;

  /// `found` gets a serialized Notes, perhaps later and on another thread.
  void recall(const std::function<void(const std::string&)>& found);
  void add(const wire::Note& note);

 private:
  void save();

  BlobCache& cache_;
  const std::string key_;
  wire::Notes unsaved_;
  std::chrono::steady_clock::time_point lastSave_ = std::chrono::steady_clock::now();
};

}  // namespace tierup::server
