// A cache key is a SHA-256 digest, and then the tag of the tenant whose room the entry takes. The
// Unix socket's tenant has an empty tag, as have the entries of release 081fb76.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tierup::server {

inline constexpr size_t kDigestSize = 32;

inline std::string tenantTagOf(std::string_view key) {
  return std::string(key.substr(kDigestSize));
}

}  // namespace tierup::server
