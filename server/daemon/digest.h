#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tierup::server {

/// The 32 bytes of a SHA-256 hash of the parts and their sizes.
std::string digestOf(std::initializer_list<std::string_view> parts);

}  // namespace tierup::server
