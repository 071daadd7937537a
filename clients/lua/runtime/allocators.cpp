#include "clients/lua/runtime/allocators.h"

#include <bit>

#include "clients/lua/runtime/description.h"
#include "clients/lua/runtime/new_tables.h"

namespace tierup::lua {
namespace {

using namespace field;
using enum Likelihood;

constexpr int kMostElements = 4;
constexpr int kMostNodes = 4;

/// Of the memory that a routine fills, or the template that it copies.
constexpr Field wordAt(size_t offset) { return {I64, kDebt, static_cast<int64_t>(offset)}; }

class Nursery {
 public:
  explicit Nursery(Emitter& e)
      : e_(e),
        globals_(e.load(kThreadGlobals, e.param(0))),
        pool_(e.load(wordAt(offsetof(global_State, pool)), globals_)) {}

  [[nodiscard]] Val freeBlocks(Val bytes) const { return e_.load(kFree, cursorFor(bytes)); }

  /// It must have such a block.
  Val take(Val bytes) {
    const Val free = freeBlocks(bytes);
    e_.store(kFree, cursorFor(bytes), free & (free - 1));
    return e_.load(kStart, cursorFor(bytes)) + (e_.op(Opcode::TrailingZeros, free) * TIERUP_GRAIN);
  }

  /// `rest` is the word of the header that starts with the type, without the color.
  Val takeObject(Val bytes, Val rest) {
    constexpr Field kWhite{U8, kDebt, offsetof(global_State, currentwhite)};
    const Val object = take(bytes);
    e_.store(wordAt(offsetof(GCObject, next)), object, e_.integer(TIERUP_YOUNG));
    e_.store(
        wordAt(offsetof(GCObject, tt)), object,
        rest | ((e_.load(kWhite, globals_) & WHITEBITS) << shiftOf(offsetof(GCObject, marked))));
    return object;
  }

  void count(Val bytes) {
    constexpr Field kYoungBytes = wordAt(offsetof(tierup_pool, young_bytes));
    e_.store(kYoungBytes, pool_, e_.load(kYoungBytes, pool_) + bytes);
    e_.store(kGlobalDebt, globals_, e_.load(kGlobalDebt, globals_) + bytes);
  }

  /// Where a member is in that word.
  static constexpr int64_t shiftOf(size_t offset) {
    return static_cast<int64_t>(CHAR_BIT * (offset - offsetof(GCObject, tt)));
  }

 private:
  static constexpr size_t kCursors = offsetof(tierup_pool, young_cursors);
  static constexpr Field kFree = wordAt(kCursors + offsetof(tierup_cursor, free));
  static constexpr Field kStart = wordAt(kCursors + offsetof(tierup_cursor, start));
  static_assert(sizeof(tierup_cursor) == TIERUP_GRAIN);

  [[nodiscard]] Val cursorFor(Val bytes) const { return pool_ + ((bytes - 1) & -TIERUP_GRAIN); }

  Emitter& e_;
  Val globals_;
  Val pool_;
};

/// Emits `body(n)` for each n below a constant, which is at most `most`.
template <typename Body>
void unroll(Emitter& e, Val count, int most, const Body& body) {
  for (int n = 0; n < most; ++n) {
    e.when(less(e.integer(n), count), Unknown, [&] { body(n); });
  }
}

/// Jumps if the audit is to see this table.
void countSpareNodes(Emitter& e, Val spareNodes, Label isSampled) {
  constexpr Field kLeft = wordAt(offsetof(tierup_jit, nodesToNextSample));
  e.when(!equal(spareNodes, 0), Unknown, [&] {
    const Val left = e.load(kLeft, loadJit(e)) - spareNodes;
    e.jumpIf(less(left, 0), isSampled, Rare);
    e.store(kLeft, loadJit(e), left);
  });
}

}  // namespace

bool isSmall(const TableTemplate& model) {
  return model.elements != 0 ? model.elements <= kMostElements && model.nodes.empty()
                             : model.nodes.size() <= kMostNodes;
}

void emitNewSmallTable(Emitter& e) {
  const Val model = e.param(1);
  const Val elements = e.param(2);
  const Val nodes = e.param(3);
  const Val own = e.integer(sizeof(Table));
  const Val part = (elements * sizeof(TValue)) + (nodes * sizeof(Node));
  const Label slow = e.newLabel();
  Nursery nursery(e);
  const Val free = nursery.freeBlocks(own);
  e.jumpIf(equal(free, 0), slow, Rare);
  e.when(!equal(part, 0), Unknown, [&] {
    const Val isOneCursor = below(e.op(Opcode::Xor, part - 1, own - 1), TIERUP_GRAIN);
    e.jumpIf(equal(e.select(isOneCursor, free & (free - 1), nursery.freeBlocks(part)), 0), slow,
             Rare);
  });
  countSpareNodes(e, e.param(4), slow);

  const Val logNodes = nodes >> 1;
  static_assert(kMostNodes <= 4, "up to which that is the logarithm");
  const Val table = nursery.takeObject(
      own, (elements << Nursery::shiftOf(offsetof(Table, alimit))) |
               (logNodes << Nursery::shiftOf(offsetof(Table, lsizenode))) |
               (int64_t{maskflags} << Nursery::shiftOf(offsetof(Table, flags))) | LUA_VTABLE);
  nursery.count(own + part);
  e.store(kTableMetatable, table, e.integer(0));
  const Val pattern = e.load(wordAt(offsetof(TableTemplate, firstNode)), model);
  e.when(equal(nodes, 0), Unknown, [&] {
    const Variable array = e.newVariable(Rep::Int);
    e.write(array, e.integer(0));
    e.when(!equal(elements, 0), Unknown, [&] { e.write(array, nursery.take(part)); });
    unroll(e, elements, kMostElements, [&](int n) {
      e.store(shifted(kElementValue, n * kSlotSize), e.read(array), singleton(e, Leaf::Empty));
    });
    e.store(kTableArray, table, e.read(array));
    e.store(kTableNodes, table, pattern);
    e.store(kTableShape, table, e.integer(0));
    e.returnValue(table);
  });
  const Val copy = nursery.take(part);
  unroll(e, nodes, kMostNodes, [&](int n) {
    // An empty value has no payload.
    for (const size_t member : {offsetof(Node, u.tt_), offsetof(Node, u.key_val)}) {
      const Field word = wordAt((n * sizeof(Node)) + member);
      e.store(word, copy, e.load(word, pattern));
    }
  });
  e.store(kTableArray, table, e.integer(0));
  e.store(kTableNodes, table, copy);
  e.store(kTableShape, table, e.load(wordAt(offsetof(TableTemplate, shape)), model));
  e.returnValue(table);

  e.place(slow);
  e.returnValue(call(e, Helper::NewTableSlowly, {e.param(0), model}));
}

void emitNewSmallClosure(Emitter& e) {
  constexpr Field kClosuresMade{U8, kDebt, offsetof(Proto, closures)};
  const Val proto = e.param(1);
  const Val upvalues = e.param(2);
  const Val bytes = (upvalues * sizeof(UpVal*)) + offsetof(LClosure, upvals);
  const Label slow = e.newLabel();
  Nursery nursery(e);
  e.jumpIf(equal(nursery.freeBlocks(bytes), 0), slow, Rare);
  // These are the cases in which tierup_on_closure has work to do.
  e.jumpIf(less(e.load(kClosuresMade, proto), 2), slow, Rare);
  e.jumpIf(equal(e.load(wordAt(offsetof(Proto, closure)), proto), 0), slow, Rare);
  const Val closure = nursery.takeObject(
      bytes, (upvalues << Nursery::shiftOf(offsetof(LClosure, nupvalues))) | LUA_VLCL);
  nursery.count(bytes);
  e.store(wordAt(offsetof(LClosure, p)), closure, proto);
  unroll(e, upvalues, kMostUpvaluesOfSmallClosure, [&](int n) {
    e.store(wordAt(offsetof(LClosure, upvals) + (n * sizeof(UpVal*))), closure, e.integer(0));
  });
  e.returnValue(closure);
  e.place(slow);
  e.returnValue(call(e, Helper::NewClosureSlowly, {e.param(0), proto}));
}

}  // namespace tierup::lua
