#pragma once

#include <memory>

#include "server/lru_cache.h"
#include "server/worker.pb.h"

namespace tierup::server {

/// Takes regions through HIR and LLVM.
class TaskRunner {
 public:
  /// An error becomes the result's failure.
  worker::Result run(const worker::Task& task);

 private:
  struct Target;
  static constexpr size_t kTargetsKept = 8;

  std::shared_ptr<Target> targetFor(const worker::Task& task);
  std::string compile(const worker::Task& task, worker::Result& timings);

  LruCache<std::shared_ptr<Target>> targets_{kTargetsKept};
};

}  // namespace tierup::server
