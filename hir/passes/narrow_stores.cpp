// A store of a VM value whose tag the location is known to hold writes only the payload.
//
// It runs after the last forwarding, which would take the narrow store for an unrelated write.
#include "hir/analysis/patterns.h"
#include "hir/passes/memory_rewriter.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

class StoreNarrower final : public MemoryRewriter {
 public:
  using MemoryRewriter::MemoryRewriter;

  /// The stores change only now, so that the summaries of loops saw them whole.
  bool narrowAll(const TaggedSlot& slot) {
    run();
    for (const auto& [store, payload] : narrowed_) {
      Location location = Location::of(graph()[store]);
      location.width = graph()[payload].rep == Rep::Float ? Width::F64 : Width::I64;
      location.offset = wrappingAdd(location.offset, slot.payloadOffset);
      graph()[store].immediates = location.immediates();
      graph()[store].operands[1] = payload;
    }
    return !narrowed_.empty();
  }

 private:
  ValueId intercept(ValueId id) override {
    if (graph()[id].opcode == Opcode::Store) {
      const ValueId value = graph()[id].operands[1];
      const TypeSet type = graph()[value].type;
      const Cell* cell = memory().findCell(Location::of(graph()[id]));
      if (const auto leaf = onlyLeaf(type); leaf && cell != nullptr && typeOf(*cell) == type) {
        if (const Rep rep = payloadOf(graph(), *leaf); rep != Rep::None) {
          narrowed_.emplace_back(id, emit(Opcode::Unbox, {static_cast<int64_t>(rep)}, {value}));
        }
      }
    }
    track(id);
    return id;
  }

  /// Each store with its payload.
  std::vector<std::pair<ValueId, ValueId>> narrowed_;
};

}  // namespace

bool narrowStores(Graph& graph, const Options& /*options*/) {
  // In the other layouts a value is one word, which is stored whole.
  const auto* slot = std::get_if<TaggedSlot>(&graph.vm->layout);
  return slot != nullptr && StoreNarrower(graph).narrowAll(*slot);
}

}  // namespace tierup::hir
