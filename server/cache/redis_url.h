// What --cache-url says.
#pragma once

#include <string>
#include <vector>

namespace tierup::server {

struct Endpoint {
  std::string host;
  std::string port;

  [[nodiscard]] std::string text() const;
};

struct RedisUrl {
  /// Throws, without quoting the password, if it is unfit.
  explicit RedisUrl(const std::string& url);

  /// Where it is, for people.
  [[nodiscard]] std::string address() const;

  bool usesTls = false;
  std::string user;
  std::string password;
  /// One server, or the Sentinels.
  std::vector<Endpoint> endpoints;
  /// The name by which the Sentinels know the primary; empty without them.
  std::string primaryName;
  std::string database;
};

}  // namespace tierup::server
