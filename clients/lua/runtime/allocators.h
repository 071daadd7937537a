// The routines that take new objects from the nursery. Each comment gives the parameters.
#pragma once

#include "clients/lua/runtime/table_template.h"
#include "clients/sdk/emitter.h"

namespace tierup::lua {

/// Whether `emitNewSmallTable` can make its tables.
bool isSmall(const TableTemplate& model);
/// (thread, template, its elements, its nodes, its spare nodes)
void emitNewSmallTable(sdk::Emitter& e);

inline constexpr int kMostUpvaluesOfSmallClosure = 6;
/// (thread, prototype, its upvalues)
void emitNewSmallClosure(sdk::Emitter& e);

}  // namespace tierup::lua
