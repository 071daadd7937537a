#include "server/daemon/job_queue.h"

#include <algorithm>
#include <iterator>

namespace tierup::server {

Job& JobQueue::add(ClientId client, const std::string& key, Waiter waiter, double heat) {
  std::shared_ptr<Job>& job = jobs_[key];
  if (!job) {
    job = std::make_shared<Job>(Job{.key = key});
  }
  job->waiters.push_back(std::move(waiter));
  if (!job->isTaken) {
    const auto [line, isNew] = lines_.try_emplace(client);
    if (isNew) {
      turns_.push_back(client);
    }
    job->heat = std::max(job->heat, heat);
    const auto isColder = [&](const std::shared_ptr<Job>& other) { return other->heat < heat; };
    line->second.insert(std::ranges::find_if(line->second, isColder), job);
    ++job->places;
  }
  return *job;
}

std::shared_ptr<Job> JobQueue::take() {
  while (!turns_.empty()) {
    const ClientId client = turns_.front();
    turns_.pop_front();
    const auto line = lines_.find(client);
    if (line == lines_.end()) {
      continue;
    }
    std::shared_ptr<Job> job = takeFrom(line->second);
    if (line->second.empty()) {
      lines_.erase(line);
    } else {
      turns_.push_back(client);
    }
    if (job) {
      return job;
    }
  }
  return takeFrom(departed_);
}

std::vector<Waiter> JobQueue::finish(Job& job) {
  std::vector<Waiter> waiters = std::move(job.waiters);
  taken_ -= job.isTaken ? 1 : 0;
  jobs_.erase(jobs_.find(job.key));
  return waiters;
}

std::vector<Waiter> JobQueue::depart(ClientId client) {
  if (auto line = lines_.extract(client)) {
    std::ranges::copy_if(line.mapped(), std::back_inserter(departed_),
                         [](const std::shared_ptr<Job>& job) { return !job->isTaken; });
  }
  std::vector<Waiter> dropped;
  for (; departed_.size() > maxDeparted_; departed_.pop_front()) {
    Job& job = *departed_.front();
    if (--job.places == 0 && !job.isTaken) {
      std::ranges::move(finish(job), std::back_inserter(dropped));
    }
  }
  return dropped;
}

std::shared_ptr<Job> JobQueue::takeFrom(Line& line) {
  while (!line.empty()) {
    std::shared_ptr<Job> job = std::move(line.front());
    line.pop_front();
    if (!job->isTaken) {
      job->isTaken = true;
      ++taken_;
      return job;
    }
  }
  return nullptr;
}

}  // namespace tierup::server
