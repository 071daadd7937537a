// Hashes, and the seal on every cache entry that leaves the process.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace tierup::server {

/// The 32 bytes of a SHA-256 hash of the parts and their sizes.
std::string digestOf(std::initializer_list<std::string_view> parts);
std::string toHex(std::string_view bytes);

/// The value, after an HMAC of it and its key. With no secret, that is only a checksum.
std::string seal(std::string_view secret, std::string_view key, std::string_view value);
/// Nothing if the entry is damaged, forged, or another key's.
std::optional<std::string> unseal(std::string_view secret, std::string_view key,
                                  std::string_view entry);

}  // namespace tierup::server
