// What is compiled when nothing is asked for: the regions that a later process will want.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/client_model.h"
#include "server/daemon/job_queue.h"

namespace tierup::server {

/// What a session leaves. A later process starts from these profiles, and asks for these sites.
struct Leftovers {
  Target target;
  ClientModel model;
  std::vector<Request> requests;
};

/// Hands the requests of departed sessions, one at a time, to a thread of its own. Tenants take
/// turns. Thread-safe.
class IdleWork {
 public:
  using Compile = std::function<void(const Leftovers&, const Request&, const std::stop_token&)>;

  /// Past `maxBytes` of profiles, the oldest of the tenant that has the most are dropped.
  IdleWork(size_t maxBytes, Compile compile) : maxBytes_(maxBytes), compile_(std::move(compile)) {}
  ~IdleWork() { stop(); }
  IdleWork(const IdleWork&) = delete;
  IdleWork& operator=(const IdleWork&) = delete;

  void add(Leftovers leftovers);
  /// Requests that wait or run.
  [[nodiscard]] size_t unfinished() const;
  /// Drops all work, now and from now on.
  void stop();

 private:
  struct Entry {
    std::shared_ptr<const Leftovers> leftovers;
    size_t next = 0;
  };

  struct Line {
    std::deque<Entry> entries;
    size_t bytes = 0;
  };
  using Lines = std::map<std::string, Line>;

  void run(const std::stop_token& stop);
  void dropOldest(Lines::iterator line);

  const size_t maxBytes_;
  const Compile compile_;
  mutable std::mutex mutex_;
  std::condition_variable_any added_;
  /// By tenant. None is empty.
  Lines lines_;
  size_t bytes_ = 0;
  size_t unfinished_ = 0;
  bool isStopped_ = false;
  std::jthread thread_;
};

}  // namespace tierup::server
