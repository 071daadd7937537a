#include "server/daemon/fair_queue.h"

#include "server/cache/key.h"

namespace tierup::server {

Job* FairQueue::add(ClientId client, const std::string& key, Waiter& waiter, double heat) {
  const auto queue = queues_.try_emplace(tenantTagOf(key), limits_.departed).first;
  JobQueue& jobs = queue->second;
  if (!jobs.has(key)) {
    if (!limits_.jobs.admits(jobs.unfinished(), unfinished_, queues_.size())) {
      if (jobs.unfinished() == 0) {
        queues_.erase(queue);
      }
      return nullptr;
    }
    ++unfinished_;
  }
  return &jobs.add(client, key, std::move(waiter), heat);
}

bool FairQueue::canTake() const {
  return share_.choose(queues_, std::mem_fn(&JobQueue::hasWaiting)) != queues_.end();
}

std::shared_ptr<Job> FairQueue::take() {
  const auto queue = share_.choose(queues_, std::mem_fn(&JobQueue::hasWaiting));
  if (queue == queues_.end()) {
    return nullptr;
  }
  share_.start(queue->first);
  return queue->second.take();
}

std::vector<Waiter> FairQueue::finish(Job& job, double time) {
  const auto queue = queues_.find(tenantTagOf(job.key));
  share_.finish(queue->first, time);
  return shrink(queue, [&](JobQueue& jobs) { return jobs.finish(job); });
}

std::vector<Waiter> FairQueue::depart(const std::string& tenantTag, ClientId client) {
  const auto queue = queues_.find(tenantTag);
  return queue == queues_.end()
             ? std::vector<Waiter>()
             : shrink(queue, [&](JobQueue& jobs) { return jobs.depart(client); });
}

std::vector<Waiter> FairQueue::shrink(Queues::iterator queue,
                                      const std::function<std::vector<Waiter>(JobQueue&)>& step) {
  JobQueue& jobs = queue->second;
  unfinished_ -= jobs.unfinished();
  std::vector<Waiter> waiters = step(jobs);
  unfinished_ += jobs.unfinished();
  if (jobs.unfinished() == 0) {
    queues_.erase(queue);
  }
  return waiters;
}

}  // namespace tierup::server
