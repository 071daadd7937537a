#pragma once

#include <cstdint>
#include <string>

#include "clients/sdk/transport/ipc/address.h"

namespace tierup::server {

/// command_line.cpp documents each field, here and below.
struct SharedCacheOptions {
  std::string url;
  std::string secretFile;
  std::string passwordFile;
  ipc::TlsFiles tls;
  double timeoutSeconds = 0.25;
};

struct CacheOptions {
  std::string folder;
  uint32_t sizeMiB = 512;
  uint32_t memoryMiB = 64;
  /// 0 for no quota.
  uint32_t tenantMiB = 0;
  SharedCacheOptions shared;
};

}  // namespace tierup::server
