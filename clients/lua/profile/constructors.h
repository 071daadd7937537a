// Learns which fields a constructor's tables are given later, as in `local self = {}; self.x = x`.
// Its template can then have their keys from the start, which saves growing each table.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class LaterFields {
 public:
  /// Follows a table that the constructor has just made, and counts the keys of the one before.
  void follow(const Table* table);
  /// At the end of the collector's marking: counts and forgets the table if it is about to go.
  void dropIfDead();
  [[nodiscard]] bool isFollowing() const { return followed_ != nullptr; }

  /// The names that most of the tables got, in alphabetical order.
  [[nodiscard]] std::vector<std::string> usualNames() const;
  /// Writes those to a note, or reads them. `transferName` does so with one, or empties it.
  void transfer(tierup_note* note,
                const std::function<void(std::optional<std::string>&)>& transferName);

 private:
  void count();

  const Table* followed_ = nullptr;
  uint32_t tables_ = 0;
  std::map<std::string, uint32_t, std::less<>> counts_;
};

/// Whether the OP_NEWTABLE at `pc` makes a table with no array part.
bool makesRecord(const Proto* proto, int pc);

}  // namespace tierup::lua
