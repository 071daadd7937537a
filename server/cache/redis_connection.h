// Commands and replies on one connection. hiredis encodes and parses them, but has no TLS in
// Debian 12, so the bytes go through a TcpStream. Errors are std::runtime_error.
#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/transport/ipc/tcp_stream.h"

namespace tierup::server {

using RedisReply = std::shared_ptr<const redisReply>;

std::string encodeCommand(const std::vector<std::string>& words);
/// Of a string, a status or an error; otherwise empty.
std::string_view textOf(const redisReply& reply);
/// The texts of an array's elements; otherwise none.
std::vector<std::string> textsOf(const redisReply& reply);

class RedisConnection {
 public:
  explicit RedisConnection(ipc::TcpStream stream);

  /// Gives the place of its end among all the bytes of this connection.
  uint64_t queue(std::string_view command);
  /// About how many of those the peer has acknowledged.
  [[nodiscard]] uint64_t delivered() const;
  /// Sends and receives what it can without waiting. True if any bytes came.
  bool exchange();
  /// The next reply that has come, or null.
  RedisReply next();
  /// Sends a command and waits for its reply. No other may be under way.
  RedisReply call(const std::vector<std::string>& words);

  /// What to `poll` for before the next exchange.
  [[nodiscard]] int fd() const { return stream_.fd(); }
  [[nodiscard]] short events() const;

 private:
  ipc::TcpStream stream_;
  std::shared_ptr<redisReader> reader_;
  std::string output_;
  uint64_t queued_ = 0;
};

}  // namespace tierup::server
