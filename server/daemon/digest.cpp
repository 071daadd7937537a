#include "server/daemon/digest.h"

// The newer interface spends milliseconds of a cold start on loading its providers.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include <array>
#include <cstdint>

namespace tierup::server {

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

}  // namespace tierup::server
