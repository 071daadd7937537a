#pragma once

#include <string>
#include <vector>

namespace tierup::server {

/// `tierup ps`: a table for each daemon. Fails if no daemon runs.
int listPrograms(const std::vector<std::string>& sockets);

}  // namespace tierup::server
