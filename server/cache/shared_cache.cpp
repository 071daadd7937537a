#include "server/cache/shared_cache.h"

#include <CivetServer.h>
#include <spdlog/spdlog.h>

#include <fstream>
#include <regex>
#include <utility>

#include "clients/sdk/transport/ipc/error.h"
#include "server/cache/seal.h"

namespace tierup::server {
namespace {

constexpr timeval kTimeout{.tv_sec = 0, .tv_usec = 250'000};
constexpr auto kRetryDelay = std::chrono::seconds(3);
constexpr size_t kMostTasks = 4096;
constexpr size_t kShortestSecret = 32;
constexpr int kDefaultPort = 6379;
/// A week, so that the entries of old builds go by themselves.
constexpr const char* kLifeSeconds = "604800";

std::string nameOf(const std::string& key) { return "tierup:" + toHex(key); }

std::string percentDecoded(const std::string& text) {
  std::string bytes;
  CivetServer::urlDecode(text, bytes, false);
  return bytes;
}

/// Replicas must agree, however their copies of the file end their line.
std::string readWithoutLineEnd(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    ipc::throwCannot("read " + path);
  }
  std::string text(std::istreambuf_iterator<char>(file), {});
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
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

SharedCache::SharedCache(const std::string& url, const std::string& secretFile,
                         const std::string& passwordFile) {
  const std::regex form(
      R"((?:redis|valkey)://(?:([^:@]*):(.*)@)?(?:\[([0-9a-f:]+)\]|([^:/@]+))(?::(\d{1,5}))?(?:/(\d*))?)",
      std::regex::icase);
  std::smatch parts;
  if (!std::regex_match(url, parts, form)) {
    throw std::runtime_error(
        "--cache-url must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
  }
  host_ = parts[3].matched ? parts[3] : parts[4];
  port_ = parts[5].matched ? std::stoi(parts[5]) : kDefaultPort;
  const std::string password =
      passwordFile.empty() ? percentDecoded(parts[2]) : readWithoutLineEnd(passwordFile);
  if (parts[1].length() > 0) {
    greetings_.push_back({"AUTH", percentDecoded(parts[1]), password});
  } else if (!password.empty()) {
    greetings_.push_back({"AUTH", password});
  }
  if (parts[6].length() > 0) {
    greetings_.push_back({"SELECT", parts[6]});
  }
  secret_ = readSecret(secretFile);
  post([this] { command({"PING"}); });
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void SharedCache::find(const std::string& key, const Found& found) {
  const auto task = [this, key, found] {
    const auto reply = command({"GETEX", nameOf(key), "EX", kLifeSeconds});
    std::optional<std::string> value;
    if (reply && reply->type == REDIS_REPLY_STRING) {
      value = unseal(secret_, key, {reply->str, reply->len});
      if (!value) {
        spdlog::warn("the shared cache's entry {} fails authentication", nameOf(key));
      }
    }
    found(std::move(value));
  };
  if (!post(task)) {
    found(std::nullopt);
  }
}

void SharedCache::insert(const std::string& key, std::shared_ptr<const std::string> value) {
  post([this, key, value = std::move(value)] {
    command({"SET", nameOf(key), seal(secret_, key, *value), "EX", kLifeSeconds});
  });
}

std::string SharedCache::problem() {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

bool SharedCache::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= kMostTasks) {
    return false;
  }
  tasks_.push_back(std::move(task));
  posted_.notify_one();
  return true;
}

void SharedCache::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
      return;
    }
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

std::shared_ptr<redisReply> SharedCache::command(const std::vector<std::string>& words) {
  if (Clock::now() < nextAttempt_) {
    return nullptr;
  }
  try {
    if (!connection_) {
      connect();
    }
    auto reply = exchange(words);
    // A full server, or a key of another type, spoils only this command.
    setProblem(reply->type == REDIS_REPLY_ERROR ? reply->str : "");
    return reply;
  } catch (const std::runtime_error& fault) {
    connection_.reset();
    nextAttempt_ = Clock::now() + kRetryDelay;
    setProblem(fault.what());
    return nullptr;
  }
}

void SharedCache::connect() {
  connection_ = {redisConnectWithTimeout(host_.c_str(), port_, kTimeout), redisFree};
  if (!connection_ || connection_->err != 0 ||
      redisSetTimeout(connection_.get(), kTimeout) != REDIS_OK) {
    throw std::runtime_error(connection_ ? connection_->errstr : "out of memory");
  }
  for (const std::vector<std::string>& greeting : greetings_) {
    if (const auto reply = exchange(greeting); reply->type == REDIS_REPLY_ERROR) {
      throw std::runtime_error(reply->str);
    }
  }
}

std::shared_ptr<redisReply> SharedCache::exchange(const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  void* reply = redisCommandArgv(connection_.get(), static_cast<int>(words.size()), starts.data(),
                                 sizes.data());
  if (reply == nullptr) {
    throw std::runtime_error(connection_->errstr);
  }
  return {static_cast<redisReply*>(reply), freeReplyObject};
}

void SharedCache::setProblem(std::string problem) {
  const std::scoped_lock lock(mutex_);
  if (problem.empty() != problem_.empty()) {
    problem.empty() ? spdlog::info("the shared cache at {} is back", address())
                    : spdlog::warn("the shared cache at {} fails: {:?}", address(), problem);
  }
  problem_ = std::move(problem);
}

}  // namespace tierup::server
