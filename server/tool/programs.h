#pragma once

#include <string>

namespace tierup::server {

/// `tierup ps`. Fails if no daemon runs.
int listPrograms(const std::string& socket);

}  // namespace tierup::server
