#include "hir/passes/memory_rewriter.h"

#include <algorithm>

#include "hir/effects.h"

namespace tierup::hir {
namespace {

/// Keeps the items for which `update`, which may change them, gives true.
template <typename Item, typename Update>
void updateAll(std::vector<Item>& items, const Update& update) {
  size_t kept = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (update(items[i]) && kept++ != i) {
      items[kept - 1] = std::move(items[i]);
    }
  }
  items.resize(kept);
}

}  // namespace

MemoryRewriter::MemoryRewriter(Graph& graph)
    : Rewriter(graph),
      loops_(graph, dominators().order()),
      aliases_(graph, dominators().order()),
      atEnd_(graph.blocks.size()),
      carried_(graph.blocks.size()) {}

bool MemoryRewriter::isVolatile(const Location& location) const {
  return graph().vm->classes[location.memoryClass].isVolatile;
}

TypeSet MemoryRewriter::typeOf(const Cell& cell) {
  return cell.value == kNoValue ? cell.type : cell.type & graph()[current(cell.value)].type;
}

ValueId MemoryRewriter::storedValue(ValueId store) {
  return asLoaded(*graph().vm, Location::of(graph()[store]).width, graph()[store].operands[1],
                  [&](Opcode opcode, ValueId value, int64_t constant) {
                    return binary(opcode, value, integer(constant));
                  });
}

void MemoryRewriter::track(ValueId id) {
  const Instr& instr = graph()[id];
  if (instr.opcode == Opcode::Store) {
    trackStore(id);
  } else if (instr.opcode == Opcode::Load || instr.opcode == Opcode::Known) {
    const Location location = Location::of(instr);
    const ValueId value = instr.opcode == Opcode::Load ? id : instr.operands[1];
    if (instr.opcode == Opcode::Known) {
      state_.touch(location);
    }
    if (!isVolatile(location)) {
      state_.setCell({.location = location, .value = value, .type = graph()[value].type});
    }
  } else {
    const Effects effects = effectsOf(graph(), instr);
    state_.clobber(effects.writes);
    if (instr.opcode == Opcode::Allocate) {
      state_.addFresh(id);
    } else if (instr.opcode == Opcode::Call && effects.isRemovable) {
      state_.addQuery({.call = id, .result = id, .reads = effects.reads});
    }
  }
}

void MemoryRewriter::trackStore(ValueId store) {
  const Location location = Location::of(graph()[store]);
  const ValueId value = storedValue(store);
  updateAll(state_.cells, [&](Cell& cell) {
    // As in a swap: if the store reaches the cell at all, it leaves what was there.
    const bool holdsValue = cell.value == value && areElements(graph(), cell.location, location);
    return holdsValue || !aliases_.mayOverlap(cell.location, location) ||
           survives(cell, location, value);
  });
  state_.noteStore(location.classSet());
  state_.touch(location);
  if (!isVolatile(location)) {
    state_.setCell({.location = location, .value = value, .type = graph()[value].type});
  }
}

bool MemoryRewriter::survives(Cell& cell, const Location& location, ValueId value) {
  // Whole VM values coincide or are disjoint, unless one base shows otherwise.
  if (cell.location.width != Width::Value || location.width != Width::Value ||
      (cell.location.base == location.base && cell.location.offset != location.offset)) {
    return false;
  }
  cell.type = typeOf(cell) | graph()[value].type;
  cell.value = kNoValue;
  return cell.type != graph().vm->anyType();
}

void MemoryRewriter::enterBlock(BlockId block) {
  const Loop* loop = loops_.headedBy(block);
  std::vector<BlockId> entries;
  for (const BlockId from : graph()[block].predecessors) {
    if (isVisited(from)) {
      entries.push_back(from);
    } else if (loop == nullptr || !loop->isReducible || !loops_.contains(*loop, from)) {
      entries.clear();
      break;
    }
  }
  if (entries.empty()) {
    state_ = {};
    return;
  }
  MemoryState& first = atEnd_[index(entries[0])];
  state_ = graph()[entries[0]].successors.size() == 1 ? std::move(first) : first;
  firstNewPhi_ = graph().instrs.size();
  merge(block, entries);
  if (entries.size() != graph()[block].predecessors.size()) {
    enterLoop(*loop);
  }
}

void MemoryRewriter::merge(BlockId block, std::span<const BlockId> entries) {
  if (entries.size() == 1) {
    return;
  }
  std::vector<ValueId> values;
  const auto inOthers = [&](const auto& visit) {
    return std::ranges::all_of(entries.subspan(1),
                               [&](BlockId from) { return visit(atEnd_[index(from)]); });
  };
  updateAll(state_.cells, [&](Cell& cell) {
    values = {cell.value};
    const bool isShared = inOthers([&](const MemoryState& other) {
      const Cell* same = other.findCell(cell.location);
      if (same != nullptr) {
        values.push_back(same->value);
        cell.type |= same->type;
      }
      return same != nullptr;
    });
    cell.value = isShared ? mergeValues(block, values) : kNoValue;
    return isShared;
  });
  updateAll(state_.queries, [&](Query& query) {
    values = {query.result};
    const bool isShared = inOthers([&](const MemoryState& other) {
      const Query* same = other.findQuery(graph(), graph()[query.call]);
      if (same != nullptr) {
        values.push_back(same->result);
      }
      return same != nullptr;
    });
    query.result = isShared ? mergeValues(block, values) : kNoValue;
    return isShared;
  });
  updateAll(state_.freshObjects, [&](FreshObject& fresh) {
    return inOthers([&](const MemoryState& other) {
      const FreshObject* same = other.findFresh(fresh.object);
      if (same != nullptr) {
        fresh.clobbered |= same->clobbered;
        fresh.stored |= same->stored;
        for (const Location& location : same->touched) {
          fresh.clobbered |=
              std::ranges::count(fresh.touched, location) == 0 ? location.classSet() : 0;
        }
      }
      return same != nullptr;
    });
  });
}

ValueId MemoryRewriter::mergeValues(BlockId block, std::span<const ValueId> values) {
  if (std::ranges::count(values, kNoValue) != 0) {
    return kNoValue;
  }
  const ValueId model = modelValue(graph(), values[0]);
  if (std::ranges::all_of(values, [&](ValueId id) { return modelValue(graph(), id) == model; })) {
    return model;
  }
  return addMergePhi(block, values);
}

ValueId MemoryRewriter::addMergePhi(BlockId block, std::span<const ValueId> values) {
  const ValueId phi =
      append(graph(), block, makeInstr(graph(), Opcode::Phi, {}, {values.begin(), values.end()}));
  std::vector<ValueId>& operands = graph()[phi].operands;
  operands.clear();
  size_t next = 0;
  for (const BlockId from : graph()[block].predecessors) {
    operands.push_back(isVisited(from) ? values[std::min(next++, values.size() - 1)] : phi);
  }
  return phi;
}

void MemoryRewriter::enterLoop(const Loop& loop) {
  std::vector<std::pair<Location, ValueId>> stores;
  ClassSet clobbered = 0;
  ClassSet stored = 0;
  for (const BlockId block : loop.blocks) {
    for (const ValueId id : block == loop.header ? originalInstrs() : graph()[block].instrs) {
      const Instr& instr = graph()[id];
      if (instr.opcode == Opcode::Store) {
        Location location = Location::of(instr);
        location.base = current(location.base);
        stores.emplace_back(location, instr.operands[1]);
        stored |= location.classSet();
      } else {
        clobbered |= effectsOf(graph(), instr).writes;
      }
    }
  }
  state_.clobber(clobbered);
  state_.noteStore(stored);
  for (FreshObject& fresh : state_.freshObjects) {
    fresh.clobbered |= stored;
  }
  updateAll(state_.cells, [&](Cell& cell) {
    bool isCarried = false;
    for (const auto& [location, value] : stores) {
      if (location == cell.location) {
        isCarried = true;
        cell.type |= graph()[value].type;
      } else if (aliases_.mayOverlap(cell.location, location)) {
        // Its value's type says nothing of the values that the loop stores there.
        cell.value = kNoValue;
        if (!survives(cell, location, value)) {
          return false;
        }
      }
    }
    if (isCarried && cell.value != kNoValue) {
      carry(loop.header, cell);
    }
    return true;
  });
}

void MemoryRewriter::carry(BlockId header, Cell& cell) {
  // Merging several entries has already made a phi, which only lacks its back edges' operands.
  const Instr& value = graph()[cell.value];
  if (value.opcode != Opcode::Phi || value.block != header || index(cell.value) < firstNewPhi_) {
    cell.value = addMergePhi(header, {&cell.value, 1});
  }
  // A back edge may have to load the value again.
  cell.type = graph().vm->asStored(cell.type);
  graph()[cell.value].type = cell.type;
  carried_[index(header)].push_back(cell);
}

void MemoryRewriter::leaveBlock(BlockId block) {
  for (const BlockId to : graph()[block].successors) {
    for (const Cell& carried : carried_[index(to)]) {
      const Cell* cell = state_.findCell(carried.location);
      // If the bounded state has lost it, the location is as safe to read as before the loop.
      const ValueId value =
          cell != nullptr && cell->value != kNoValue
              ? cell->value
              : emit(Opcode::Load, carried.location.immediates(), {carried.location.base});
      graph()[carried.value].operands[predecessorIndex(graph(), block, to)] = value;
    }
  }
  for (Cell& cell : state_.cells) {
    if (cell.value != kNoValue && cell.location.width == Width::Value) {
      cell.value = current(cell.value);
      cell.type = typeOf(cell);
    }
  }
  atEnd_[index(block)] = std::move(state_);
}

}  // namespace tierup::hir
