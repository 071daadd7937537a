// Makes tables from templates.
#pragma once

#include "clients/lua/runtime/table_template.h"

namespace tierup::lua {

/// Null if memory is short.
Table* newTable(lua_State* L, const TableTemplate* model);

}  // namespace tierup::lua
