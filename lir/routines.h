// The graphs of a VM's routines, each built on first use.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "hir/analysis/loops.h"
#include "hir/analysis/order.h"
#include "hir/builder.h"
#include "hir/graph.h"
#include "lir/float_payloads.h"

namespace tierup::lir {

/// A graph with what its lowering needs to know beforehand.
struct PreparedGraph {
  explicit PreparedGraph(const hir::Graph& source)
      : graph(source),
        order(source),
        loops(source, order),
        floatPayloads(findFloatPayloads(source)) {}

  const hir::Graph& graph;
  hir::BlockOrder order;
  hir::Loops loops;
  std::vector<bool> floatPayloads;
};

class Routines {
 public:
  explicit Routines(const Vm& vm) : vm_(vm) {}

  const PreparedGraph& operator[](uint32_t helper) {
    return routines_.try_emplace(helper, vm_, helper).first->second.prepared;
  }

 private:
  struct Routine {
    Routine(const Vm& vm, uint32_t helper)
        : graph(hir::buildRoutine(vm, helper)), prepared(graph) {}

    hir::Graph graph;
    PreparedGraph prepared;
  };

  const Vm& vm_;
  std::map<uint32_t, Routine> routines_;
};

}  // namespace tierup::lir
