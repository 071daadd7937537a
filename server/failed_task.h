// The files in which the daemon saves the compiles that fail, for `tierup compile`.
#pragma once

#include <optional>
#include <string>

#include "server/worker.pb.h"

namespace tierup::server {

/// Keeps only the newest few. Gives the path, or nothing if it cannot be written.
std::optional<std::string> saveFailedTask(const std::string& cacheFolder, const std::string& name,
                                          const worker::Task& task);
/// Nothing if the file is of another kind. Throws if it is damaged.
std::optional<worker::Task> readFailedTask(const std::string& path);

}  // namespace tierup::server
