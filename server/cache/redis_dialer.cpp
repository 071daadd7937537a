#include "server/cache/redis_dialer.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::server {
namespace {

RedisReply requireSuccess(RedisReply reply) {
  if (reply->type == REDIS_REPLY_ERROR) {
    throw std::runtime_error(std::string(textOf(*reply)));
  }
  return reply;
}

/// A proxy may not know HELLO, and passes.
void requirePrimary(RedisConnection& connection) {
  const std::vector<std::string> facts = textsOf(*connection.call({"HELLO", "2"}));
  const auto says = [&](std::initializer_list<std::string_view> fact) {
    return !std::ranges::search(facts, fact).empty();
  };
  if (says({"mode", "cluster"})) {
    throw std::runtime_error("it is part of a Redis Cluster, which is not supported");
  }
  if (says({"mode", "sentinel"})) {
    throw std::runtime_error("it is a Sentinel, which needs redis+sentinel://HOST:PORT/NAME");
  }
  if (says({"role", "replica"})) {
    throw std::runtime_error("it is a read-only replica, not the primary");
  }
}

}  // namespace

std::string readWithoutLineEnd(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    ipc::throwCannot("read " + path);
  }
  std::string text(std::istreambuf_iterator<char>(file), {});
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

RedisDialer::RedisDialer(const SharedCacheOptions& options) : options_(options), url_(options.url) {
  const auto& [certificate, key, authority] = options.tls;
  if (!url_.usesTls && !(certificate + key + authority).empty()) {
    throw std::runtime_error("--cache-ca, --cache-cert and --cache-key need a rediss:// URL");
  }
  if (certificate.empty() != key.empty()) {
    throw std::runtime_error("--cache-cert and --cache-key need each other");
  }
  if (url_.usesTls) {
    static_cast<void>(ipc::TlsContext(options.tls));
  }
  static_cast<void>(password());
}

RedisConnection RedisDialer::dial(ipc::Patience patience) const {
  const Use enter = std::bind_front(&RedisDialer::enterPrimary, this);
  const Use follow = [&](RedisConnection sentinel) {
    return tryEach({askSentinel(sentinel)}, patience, enter);
  };
  return tryEach(url_.endpoints, patience, url_.primaryName.empty() ? enter : follow);
}

RedisConnection RedisDialer::tryEach(const std::vector<Endpoint>& endpoints, ipc::Patience patience,
                                     const Use& use) const {
  std::string reason;
  const auto note = [&](const Endpoint& endpoint, const std::string& text) {
    reason = url_.primaryName.empty() ? text : endpoint.text() + ": " + text;
  };
  for (const Endpoint& endpoint : endpoints) {
    std::vector<std::string> addresses;
    try {
      addresses = ipc::resolveHost(endpoint.host);
    } catch (const std::runtime_error& fault) {
      reason = fault.what();
    }
    for (const std::string& address : addresses) {
      try {
        ipc::TcpStream stream(address, endpoint.port, patience);
        if (url_.usesTls) {
          stream.startTls(ipc::TlsContext(options_.tls), endpoint.host);
        }
        return use(RedisConnection(std::move(stream)));
      } catch (const ipc::UntrustedPeer& fault) {
        note(endpoint, fmt::format("its certificate is refused: {}", fault.what()));
      } catch (const std::runtime_error& fault) {
        note(endpoint, fault.what());
      }
    }
  }
  throw std::runtime_error(reason);
}

std::string RedisDialer::password() const {
  return options_.passwordFile.empty() ? url_.password : readWithoutLineEnd(options_.passwordFile);
}

void RedisDialer::logIn(RedisConnection& connection) const {
  if (const std::string word = password(); !url_.user.empty()) {
    requireSuccess(connection.call({"AUTH", url_.user, word}));
  } else if (!word.empty()) {
    requireSuccess(connection.call({"AUTH", word}));
  }
}

RedisConnection RedisDialer::enterPrimary(RedisConnection connection) const {
  logIn(connection);
  requirePrimary(connection);
  if (!url_.database.empty()) {
    requireSuccess(connection.call({"SELECT", url_.database}));
  }
  return connection;
}

Endpoint RedisDialer::askSentinel(RedisConnection& sentinel) const {
  const std::vector<std::string> question{"SENTINEL", "get-master-addr-by-name", url_.primaryName};
  RedisReply reply = sentinel.call(question);
  // One with no password of its own would refuse the primary's.
  if (textOf(*reply).starts_with("NOAUTH")) {
    logIn(sentinel);
    reply = sentinel.call(question);
  }
  const std::vector<std::string> place = textsOf(*requireSuccess(reply));
  if (place.size() != 2) {
    throw std::runtime_error("it knows no primary named " + url_.primaryName);
  }
  return {place[0], place[1]};
}

}  // namespace tierup::server
