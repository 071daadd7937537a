// Watches whether the tables of templates use the room that they were given for later keys.
//
// A constructor may make full records while it is profiled, and empty ones ever after. So a table
// is sampled each time that some amount of such room has been given. Once the living samples stand
// for too much waste, a template that adds to it loses its later keys. If the waste still grows,
// all do.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "clients/lua/runtime/table_template.h"
#include "clients/lua/runtime/workspace.h"

namespace tierup::lua {

class PresizingAudit {
 public:
  explicit PresizingAudit(tierup_vm* vm) : vm_(vm), symbol_(tierup_symbol_new(vm, 0)) {}

  /// Lives while templates may have later keys.
  [[nodiscard]] uint32_t symbol() const { return symbol_; }
  /// For a table that a template with spare nodes has just made. It may invalidate code.
  void count(const global_State* g, const TableTemplate& model, const Table* table) {
    g->jit->nodesToNextSample -= model.spareNodes;
    if (g->jit->nodesToNextSample < 0) {
      sample(g, model, table);
    }
  }
  /// At the end of the collector's marking.
  void dropDeadTables();
  void forget(const TableTemplate& model);

 private:
  struct Sample {
    const Table* table;
    uint32_t spareNodes;

    /// Its share of what it stands for that Lua would not have allocated.
    [[nodiscard]] size_t wastedBytes() const;
  };

  void sample(const global_State* g, const TableTemplate& model, const Table* table);

  tierup_vm* vm_;
  uint32_t symbol_;
  std::vector<Sample> samples_;
  /// That of the last sample, which has had no time to get its fields. Null if either is gone.
  const TableTemplate* lastModel_ = nullptr;
  std::minstd_rand random_;
};

}  // namespace tierup::lua
