// Makes tables from templates.
#pragma once

#include "clients/lua/runtime/table_template.h"

namespace tierup::lua {

/// The quickest for the template's sizes.
TableMaker makerFor(const TableTemplate& model);

inline Table* newTable(lua_State* L, const TableTemplate* model) {
  return model->make(G(L), *model);
}

}  // namespace tierup::lua
