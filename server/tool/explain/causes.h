// Why code was left or dropped, in words.
#pragma once

#include <set>
#include <string>

#include "server/tool/explain/region_view.h"

namespace tierup::server::explain {

/// "int or float"
std::string nameOfTypes(const Vm& vm, TypeSet types);

/// A sentence.
std::string causeOfExit(const RegionView& view, const Program& program, const Exit& exit);

/// The lines of an invalidated region that relied on the symbol that died.
std::set<Line> linesThatAssumed(const RegionView& view, const Program& program);

}  // namespace tierup::server::explain
