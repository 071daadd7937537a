// What is known of memory at one place. Its size is bounded: the oldest knowledge goes first.
#pragma once

#include <vector>

#include "hir/analysis/aliases.h"
#include "hir/graph.h"

namespace tierup::hir {

/// What a load of one location would give.
struct Cell {
  Location location;
  /// kNoValue if only the type is known.
  ValueId value = kNoValue;
  /// For Width::Value.
  TypeSet type = 0;
};

/// The result of a call that writes nothing.
struct Query {
  /// The call that was made. Only its helper and operands matter.
  ValueId call = kNoValue;
  ValueId result = kNoValue;
  ClassSet reads = 0;
};

/// A new object, whose untouched parts hold their helper's fresh value.
struct FreshObject {
  ValueId object = kNoValue;
  /// Since the allocation: the classes written anywhere by calls, those written by stores, and the
  /// locations that a store or a `known` named.
  ClassSet clobbered = 0;
  ClassSet stored = 0;
  std::vector<Location> touched;
};

struct MemoryState {
  std::vector<Cell> cells;
  std::vector<Query> queries;
  std::vector<FreshObject> freshObjects;

  [[nodiscard]] const Cell* findCell(const Location& location) const;
  [[nodiscard]] const Query* findQuery(const Graph& graph, const Instr& call) const;
  [[nodiscard]] const FreshObject* findFresh(ValueId object) const;

  void setCell(const Cell& cell);
  void addQuery(const Query& query);
  void addFresh(ValueId object);

  /// Anything of these classes may have changed.
  void clobber(ClassSet classes);
  /// Something of these classes was stored to. The caller sees to the cells.
  void noteStore(ClassSet classes);
  /// A location may no longer hold a fresh value.
  void touch(const Location& location);
};

}  // namespace tierup::hir
