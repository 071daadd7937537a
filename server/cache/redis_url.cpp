#include "server/cache/redis_url.h"

#include <event2/http.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>

namespace tierup::server {
namespace {

[[noreturn]] void failAsMalformed() {
  throw std::runtime_error(
      "--cache-url must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] or "
      "redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT],.../NAME[/DATABASE], with rediss for TLS");
}

std::smatch match(const std::string& text, const char* form) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(form, std::regex::icase))) {
    failAsMalformed();
  }
  return parts;
}

std::string percentDecoded(const std::string& text) {
  size_t size = 0;
  const std::unique_ptr<char, decltype(&free)> bytes(evhttp_uridecode(text.c_str(), 0, &size),
                                                     free);
  return {bytes.get(), size};
}

Endpoint parseEndpoint(const std::string& text, const char* usualPort) {
  const std::smatch parts = match(text, R"((?:\[([0-9a-f:.]+)\]|([^:]+))(?::(\d{1,5}))?)");
  Endpoint endpoint{parts[1].matched ? parts[1] : parts[2],
                    parts[3].matched ? parts[3].str() : usualPort};
  if (const int port = std::stoi(endpoint.port); port == 0 || port > UINT16_MAX) {
    throw std::runtime_error("--cache-url: there is no port " + endpoint.port);
  }
  return endpoint;
}

}  // namespace

std::string Endpoint::text() const {
  return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + port;
}

RedisUrl::RedisUrl(const std::string& url) {
  const std::smatch parts = match(url, R"((?:redis|valkey)(s)?(?:[-+](?:(sentinel)|(cluster)))?://)"
                                       R"((?:([^:@]*):(.*)@)?([^/@]+)([^@]*))");
  const bool usesSentinels = parts[2].matched;
  usesTls = parts[1].matched;
  user = percentDecoded(parts[4]);
  password = percentDecoded(parts[5]);
  std::istringstream hosts(parts[6]);
  for (std::string each; std::getline(hosts, each, ',');) {
    endpoints.push_back(parseEndpoint(each, usesSentinels ? "26379" : "6379"));
  }
  if (parts[3].matched || (endpoints.size() > 1 && !usesSentinels)) {
    throw std::runtime_error(
        "--cache-url: Redis Cluster is not supported. Name one server, or Sentinels with "
        "redis+sentinel://");
  }
  const std::string path = parts[7];
  const std::smatch names =
      match(path, usesSentinels ? R"(/([^/?]+)(?:/(\d*))?)" : R"(()(?:/(\d*))?)");
  primaryName = percentDecoded(names[1]);
  database = names[2];
}

std::string RedisUrl::address() const {
  std::string text;
  for (const Endpoint& endpoint : endpoints) {
    text += (text.empty() ? "" : ",") + endpoint.text();
  }
  return primaryName.empty() ? text : text + '/' + primaryName;
}

}  // namespace tierup::server
