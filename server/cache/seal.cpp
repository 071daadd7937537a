#include "server/cache/seal.h"

// The newer interface spends milliseconds of a cold start on loading its providers.
#define OPENSSL_API_COMPAT 10101
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <cstdint>
#include <span>

namespace tierup::server {
namespace {

std::string tagOf(std::string_view secret, std::string_view key, std::string_view value) {
  std::string tag = digestOf({key, value});
  if (!secret.empty()) {
    const std::string digest = tag;
    HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
         reinterpret_cast<const unsigned char*>(digest.data()), digest.size(),
         reinterpret_cast<unsigned char*>(tag.data()), nullptr);
  }
  return tag;
}

}  // namespace

std::string digestOf(std::initializer_list<std::string_view> parts) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const std::string_view part : parts) {
    const uint64_t size = part.size();
    SHA256_Update(&context, &size, sizeof(size));
    SHA256_Update(&context, part.data(), part.size());
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context);
  return {digest.begin(), digest.end()};
}

std::string toHex(std::string_view bytes) {
  return fmt::format(
      "{:02x}",
      fmt::join(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()), ""));
}

std::string seal(std::string_view secret, std::string_view key, std::string_view value) {
  return tagOf(secret, key, value).append(value);
}

std::optional<std::string> unseal(std::string_view secret, std::string_view key,
                                  std::string_view entry) {
  if (entry.size() < SHA256_DIGEST_LENGTH) {
    return std::nullopt;
  }
  const std::string_view value = entry.substr(SHA256_DIGEST_LENGTH);
  const std::string tag = tagOf(secret, key, value);
  return CRYPTO_memcmp(tag.data(), entry.data(), tag.size()) == 0
             ? std::optional<std::string>(value)
             : std::nullopt;
}

}  // namespace tierup::server
