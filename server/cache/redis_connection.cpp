#include "server/cache/redis_connection.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <new>
#include <span>

namespace tierup::server {

std::string encodeCommand(const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), starts.data(), sizes.data());
  if (size < 0) {
    throw std::bad_alloc();
  }
  const std::shared_ptr<char> owner(bytes, redisFreeCommand);
  return {bytes, static_cast<size_t>(size)};
}

std::string_view textOf(const redisReply& reply) {
  return reply.str != nullptr ? std::string_view(reply.str, reply.len) : "";
}

std::vector<std::string> textsOf(const redisReply& reply) {
  std::vector<std::string> texts;
  for (const redisReply* element : std::span(reply.element, reply.elements)) {
    texts.emplace_back(textOf(*element));
  }
  return texts;
}

RedisConnection::RedisConnection(ipc::TcpStream stream)
    : stream_(std::move(stream)), reader_(redisReaderCreate(), redisReaderFree) {}

uint64_t RedisConnection::queue(std::string_view command) {
  output_ += command;
  return queued_ += command.size();
}

uint64_t RedisConnection::delivered() const {
  int unacknowledged = 0;
  ioctl(fd(), SIOCOUTQ, &unacknowledged);
  return queued_ - std::min<uint64_t>(queued_, output_.size() + unacknowledged);
}

bool RedisConnection::exchange() {
  // Reading comes first: a server that hangs up has often said why.
  const std::string input = stream_.read();
  if (redisReaderFeed(reader_.get(), input.data(), input.size()) != REDIS_OK) {
    throw std::runtime_error(reader_->errstr);
  }
  if (!output_.empty()) {
    output_.erase(0, stream_.write(output_));
  }
  return !input.empty();
}

RedisReply RedisConnection::next() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
    throw std::runtime_error(reader_->errstr);
  }
  return reply == nullptr
             ? nullptr
             : std::shared_ptr<redisReply>(static_cast<redisReply*>(reply), freeReplyObject);
}

RedisReply RedisConnection::call(const std::vector<std::string>& words) {
  queue(encodeCommand(words));
  for (;;) {
    exchange();
    if (RedisReply reply = next()) {
      return reply;
    }
    stream_.await(events());
  }
}

short RedisConnection::events() const { return output_.empty() ? POLLIN : POLLIN | POLLOUT; }

}  // namespace tierup::server
