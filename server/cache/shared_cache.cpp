#include "server/cache/shared_cache.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "server/admin.pb.h"
#include "server/cache/seal.h"

namespace tierup::server {
namespace {

constexpr size_t kShortestSecret = 32;
/// A week, so that the entries of old builds go by themselves.
constexpr const char* kLifeSeconds = "604800";
constexpr int kSlowDivisor = 10;

using Seconds = std::chrono::duration<double>;

std::string nameOf(const std::string& key) { return "tierup:" + toHex(key); }

bool hasFailed(const redisReply* reply) {
  return reply == nullptr || reply->type == REDIS_REPLY_ERROR;
}

std::string readSecret(const std::string& path) {
  if (path.empty()) {
    throw std::runtime_error("--cache-url needs --cache-secret, a file that all replicas share");
  }
  std::string secret = readWithoutLineEnd(path);
  if (secret.size() < kShortestSecret) {
    throw std::runtime_error(fmt::format("{} must hold at least {} bytes", path, kShortestSecret));
  }
  return secret;
}

}  // namespace

SharedCache::SharedCache(const SharedCacheOptions& options)
    : timeout_(std::chrono::ceil<ipc::Clock::duration>(Seconds(options.timeoutSeconds))),
      secret_(readSecret(options.secretFile)),
      client_(options, timeout_),
      timekeeper_([this](const std::stop_token& stop) { expireLookups(stop); }) {}

void SharedCache::find(const std::string& key, Found found) {
  const auto lookup = std::make_shared<Lookup>(Lookup{std::move(found)});
  {
    const std::scoped_lock lock(mutex_);
    lookup->deadline = ipc::Clock::now() + timeout_;
    lookups_.push_back(lookup);
  }
  hasLookups_.notify_one();
  client_.send({"GETEX", nameOf(key), "EX", kLifeSeconds}, [=, this](const redisReply* reply) {
    std::optional<std::string> value;
    if (reply != nullptr && reply->type == REDIS_REPLY_STRING) {
      value = unseal(secret_, key, textOf(*reply));
      if (!value) {
        spdlog::warn("the shared cache's entry {} fails authentication", nameOf(key));
      }
    }
    if (const Found due = take(*lookup)) {
      due(std::move(value));
    }
  });
}

SharedCache::Found SharedCache::take(Lookup& lookup) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(lookup.found, nullptr);
}

void SharedCache::expireLookups(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (hasLookups_.wait(lock, stop, [&] { return !lookups_.empty(); })) {
    const std::shared_ptr<Lookup> lookup = std::move(lookups_.front());
    lookups_.pop_front();
    const bool isAnswered =
        hasLookups_.wait_until(lock, stop, lookup->deadline, [&] { return !lookup->found; });
    if (!isAnswered && !stop.stop_requested()) {
      lock.unlock();
      if (const Found due = take(*lookup)) {
        ++timeouts_;
        due(std::nullopt);
      }
      lock.lock();
    }
  }
}

void SharedCache::insert(const std::string& key, const std::string& value) {
  const auto note = [this](const redisReply* reply) {
    if (reply == nullptr) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (std::exchange(writeProblem_, hasFailed(reply) ? textOf(*reply) : "").empty() &&
        hasFailed(reply)) {
      spdlog::warn("the shared cache takes no new code: {:?}", writeProblem_);
    }
  };
  client_.send({"SET", nameOf(key), seal(secret_, key, value), "EX", kLifeSeconds}, note);
}

void SharedCache::purgeFrom(const std::string& cursor, uint64_t count, const Purged& purged) {
  const auto unlinkPage = [=, this](const redisReply* page) {
    if (hasFailed(page) || page->elements != 2) {
      return purged(count, reasonFor(page));
    }
    const auto goOn = [=, this, next = textsOf(*page)[0]](uint64_t total) {
      next == "0" ? purged(total, "") : purgeFrom(next, total, purged);
    };
    std::vector<std::string> words = textsOf(*page->element[1]);
    if (words.empty()) {
      return goOn(count);
    }
    words.insert(words.begin(), "UNLINK");
    client_.send(words, [=, this](const redisReply* gone) {
      hasFailed(gone) ? purged(count, reasonFor(gone)) : goOn(count + gone->integer);
    });
  };
  client_.send({"SCAN", cursor, "MATCH", nameOf("") + '*', "COUNT", "1000"}, unlinkPage);
}

std::string SharedCache::reasonFor(const redisReply* failure) const {
  const std::string reason =
      failure != nullptr ? std::string(textOf(*failure)) : client_.health().outage;
  return reason.empty() ? "it gave no usable answer" : reason;
}

bool SharedCache::isSlow() const { return client_.health().latency > timeout_ / kSlowDivisor; }

void SharedCache::describe(admin::Cache& status) const {
  const RedisClient::Health health = client_.health();
  status.set_shared_address(client_.address());
  status.set_shared_latency_seconds(Seconds(health.latency).count());
  status.set_is_shared_slow(health.outage.empty() && isSlow());
  status.set_shared_timeouts(timeouts_);
  const std::scoped_lock lock(mutex_);
  status.set_shared_problem(health.outage.empty() ? writeProblem_ : health.outage);
}

}  // namespace tierup::server
