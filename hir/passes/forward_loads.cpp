// Replaces a load, or a call that writes nothing, by the value that it is known to give, and drops
// a store of what the location already holds. memory_rewriter.h says what is known where.
//
// Loads never move, so none is speculated above a guard. Volatile classes are left alone. All that
// `simplify` does happens on the same walk, so a chain of loads and guards resolves in one run.
#include <algorithm>
#include <optional>

#include "hir/analysis/patterns.h"
#include "hir/effects.h"
#include "hir/passes/memory_rewriter.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

class LoadForwarder final : public MemoryRewriter {
 public:
  using MemoryRewriter::MemoryRewriter;

 private:
  ValueId intercept(ValueId id) override {
    const Opcode opcode = graph()[id].opcode;
    ValueId known = kNoValue;
    if (opcode == Opcode::Load) {
      known = knownLoad(id);
    } else if (opcode == Opcode::Call && !rounds(graph(), graph()[id])) {
      const Query* query = memory().findQuery(graph(), graph()[id]);
      known = query != nullptr ? query->result : kNoValue;
    } else if (opcode == Opcode::Store && isRedundant(id)) {
      return kNoValue;
    }
    if (known != kNoValue) {
      return known;
    }
    track(id);
    return id;
  }

  ValueId knownLoad(ValueId load) {
    const Location location = Location::of(graph()[load]);
    if (const Cell* cell = memory().findCell(location)) {
      if (cell->value != kNoValue) {
        return narrowed(cell->value, cell->type);
      }
      graph()[load].type &= graph().vm->asStored(cell->type);
    } else if (const auto leaf = freshLeaf(location)) {
      return emit(Opcode::Singleton, {*leaf});
    }
    return kNoValue;
  }

  /// The leaf type that an untouched part of a new object holds.
  [[nodiscard]] std::optional<uint32_t> freshLeaf(const Location& location) const {
    const Instr* part = projectionOf(graph(), location.base);
    if (part == nullptr || location.width != Width::Value || location.offset != 0 ||
        !std::ranges::all_of(std::span(part->operands).subspan(1),
                             [&](ValueId name) { return isConstant(graph(), name); })) {
      return std::nullopt;
    }
    const Helper& helper = *helperOf(graph(), *part);
    const FreshObject* fresh = memory().findFresh(part->operands[0]);
    const bool isUntouched = fresh != nullptr && (fresh->stored & helper.reads) == 0 &&
                             (fresh->clobbered & location.classSet()) == 0 &&
                             std::ranges::none_of(fresh->touched, [&](const Location& touched) {
                               return aliases().mayOverlap(touched, location);
                             });
    return isUntouched ? helper.freshPart : std::nullopt;
  }

  bool isRedundant(ValueId store) {
    const Cell* cell = memory().findCell(Location::of(graph()[store]));
    if (cell == nullptr) {
      return false;
    }
    const ValueId value = storedValue(store);
    const TypeSet type = graph()[value].type;
    if (const auto leaf = onlyLeaf(type); leaf && payloadOf(graph(), *leaf) == Rep::None) {
      return typeOf(*cell) == type;
    }
    return cell->value != kNoValue && current(cell->value) == current(value);
  }
};

}  // namespace

bool forwardLoads(Graph& graph, const Options& /*options*/) { return LoadForwarder(graph).run(); }

}  // namespace tierup::hir
