#pragma once

#include <cstdint>
#include <string>

#include "regions/options.h"
#include "server/compile_options.h"
#include "server/worker_process.h"

namespace tierup::server {

/// command_line.cpp documents each field.
struct DaemonOptions {
  std::string listen;
  int listenFd = -1;
  std::string cacheDir;
  uint32_t cacheMiB = 256;
  double idleExitSeconds = 0;
  std::string logLevel = "info";
  uint32_t workers = 1;
  uint32_t departedRequests = 256;
  WorkerOptions worker;
  RegionOptions regions;
  CompileOptions compile;
};

}  // namespace tierup::server
