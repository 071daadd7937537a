#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/address.h"
#include "regions/options.h"
#include "server/cache/options.h"
#include "server/compile_options.h"
#include "server/worker_process.h"

namespace tierup::server {

/// command_line.cpp documents each field.
struct DaemonOptions {
  std::vector<std::string> listen;
  int listenFd = -1;
  ipc::TlsFiles tls;
  bool onlyChecksTls = false;
  std::string metrics;
  CacheOptions cache;
  double drainSeconds = 10;
  double connectionAgeSeconds = 0;
  uint32_t maxClients = 20000;
  uint32_t maxQueue = 2000;
  /// Each is 0 for no quota.
  uint32_t tenantClients = 0;
  uint32_t tenantQueue = 0;
  uint32_t tenantWorkers = 0;
  double idleExitSeconds = 0;
  std::string logLevel = "info";
  std::string logFormat = "text";
  uint32_t workers = 1;
  uint32_t departedRequests = 256;
  uint32_t idleMemoryMiB = 64;
  WorkerOptions worker;
  RegionOptions regions;
  CompileOptions compile;
};

}  // namespace tierup::server
