#include "tests/counting/random_program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>

#include "hir/edit.h"
#include "tests/support/dice.h"

namespace tierup::test::counting {
namespace {

using hir::BlockId;
using hir::Immediates;
using hir::ValueId;

/// What a local, a field or an expression holds. Only a local of `Any` may be unbound.
enum class Sort : uint8_t { Int, Float, Any, Record };

constexpr std::array kLocals{Sort::Int, Sort::Int, Sort::Int,    Sort::Float, Sort::Float,
                             Sort::Any, Sort::Any, Sort::Record, Sort::Record};
constexpr std::array kFields{Sort::Int, Sort::Any, Sort::Any};
constexpr uint32_t kFirstLocal = 1;

enum Symbol : uint8_t { None, GlobalRecord, GlobalInt };

template <typename Name>
constexpr int64_t id(Name name) {
  return static_cast<int64_t>(name);
}

Immediates fieldAt(size_t field) {
  return {id(Width::I64), id(Class::Field), id(offsetof(Object, fields) + (field * sizeof(void*)))};
}
constexpr Immediates kBits{id(Width::I64), id(Class::Plain), offsetof(Object, bits)};

class Writer {
 public:
  Writer(const Vm& vm, uint32_t seed, bool stopsAnywhere)
      : dice_(seed),
        stopsAnywhere_(stopsAnywhere),
        escapeOdds_(dice_.among({1U, 4U, 30U})),
        favorite_(dice_.among({Sort::Int, Sort::Float, Sort::Record, Sort::Record})),
        allocator_(dice_.among({HelperId::NewRecord, HelperId::NewTuple})) {
    graph_.vm = &vm;
    graph_.functions.emplace_back();
    block_ = addBlock(graph_, 1);
  }

  hir::Graph write() {
    slots_.push_back(emit(Opcode::Box, {id(Type::Position)}, {integer(0)}));
    for (uint32_t local = 0; local < kLocals.size(); ++local) {
      slots_.push_back(emit(Opcode::LoadSlot, {kFirstLocal + local}));
    }
    statements(2 + dice_.below(8), 3);
    begin();
    emit(Opcode::Exit, {id(ExitKind::Boundary)}, {}, state_);
    return std::move(graph_);
  }

 private:
  ValueId emit(Opcode opcode, Immediates immediates = {}, std::vector<ValueId> operands = {},
               ValueId state = hir::kNoValue) {
    return append(graph_, block_,
                  makeInstr(graph_, opcode, immediates, std::move(operands), state));
  }
  ValueId integer(int64_t value) { return emit(Opcode::Int, {value}); }
  ValueId binary(Opcode opcode, ValueId left, int64_t right) {
    return emit(opcode, {}, {left, integer(right)});
  }
  ValueId pointerOf(ValueId value) {
    const int64_t pointers = (1 << id(Type::Owned)) | (1 << id(Type::Borrowed));
    return emit(Opcode::Unbox, {id(Rep::Int)}, {emit(Opcode::Refine, {pointers}, {value})});
  }
  ValueId owned(ValueId pointer) { return emit(Opcode::Box, {id(Type::Owned)}, {pointer}); }
  ValueId retained(ValueId pointer) {
    const ValueId value = owned(pointer);
    emit(Opcode::Retain, {}, {value});
    return value;
  }
  ValueId borrowed(ValueId pointer) { return emit(Opcode::Box, {id(Type::Borrowed)}, {pointer}); }
  ValueId clock() { return emit(Opcode::Unbox, {id(Rep::Int)}, {slots_[0]}); }
  ValueId pop() {
    const ValueId top = slots_.back();
    slots_.pop_back();
    return top;
  }

  // Instruction boundaries

  ValueId newState() {
    hir::StateLayout layout{.frames = {{.offset = static_cast<uint32_t>(slots_.size())}},
                            .slots = std::vector<uint32_t>(slots_.size())};
    std::iota(layout.slots.begin(), layout.slots.end(), 0);
    graph_.layouts.push_back(std::move(layout));
    return emit(Opcode::State, {std::ssize(graph_.layouts) - 1}, slots_);
  }

  void guard(ValueId condition) {
    emit(Opcode::Guard, {id(ExitKind::Speculation)}, {condition}, state_);
  }

  void exitAt(size_t setting) {
    const ValueId moment =
        emit(Opcode::Load,
             {id(Width::I64), id(Class::Settings), id(offsetof(Context, settings) + (setting * 8))},
             {emit(Opcode::Context)});
    guard(emit(Opcode::Not, {}, {emit(Opcode::Eq, {}, {clock(), moment})}));
  }

  void begin() {
    state_ = newState();
    if (stopsAnywhere_) {
      exitAt(kStopAt);
    }
    if (dice_.oneIn(2)) {
      exitAt(kFailAt);
    }
  }

  void end(std::vector<ValueId> released = {}) {
    slots_[0] = emit(Opcode::Box, {id(Type::Position)}, {binary(Opcode::Add, clock(), kTick)});
    if (!released.empty()) {
      emit(dice_.oneIn(4) ? Opcode::Drop : Opcode::Release, {}, std::move(released), newState());
    }
  }

  // Control

  /// Gives the block where the condition is false, and goes on in the other.
  BlockId branch(ValueId condition, int64_t odds) {
    const BlockId source = block_;
    emit(Opcode::Branch, {odds}, {condition});
    const std::array sides{addBlock(graph_), addBlock(graph_)};
    for (const BlockId side : sides) {
      addEdge(graph_, source, side);
    }
    for (const BlockId side : sides) {
      graph_[side].weight = edgeWeight(graph_, source, side);
    }
    block_ = sides[0];
    return sides[1];
  }

  void jump(BlockId target, std::span<const ValueId> phiOperands = {}) {
    emit(Opcode::Next);
    addEdge(graph_, block_, target, phiOperands);
  }

  /// The odds have nothing to do with the condition.
  void choose(ValueId condition, const std::function<void()>& yes,
              const std::function<void()>& no) {
    const BlockId merge = addBlock(graph_, graph_[block_].weight);
    const std::vector<ValueId> before = slots_;
    const BlockId other = branch(condition, dice_.among({1000, 20000, 45000, 64000}));
    yes();
    jump(merge);
    const std::vector<ValueId> first = std::exchange(slots_, before);
    block_ = other;
    no();
    jump(merge);
    block_ = merge;
    for (size_t i = 0; i < slots_.size(); ++i) {
      slots_[i] = first[i] == slots_[i] ? first[i] : emit(Opcode::Phi, {}, {first[i], slots_[i]});
    }
  }

  ValueId coin() {
    return binary(Opcode::Below, binary(Opcode::Mul, clock(), (dice_.below(1000) * 2L + 1) << 52),
                  INT64_MIN);
  }

  void loop(int depth) {
    const double weight = graph_[block_].weight;
    const BlockId header = addBlock(graph_, weight * 8);
    slots_.push_back(integer(1 + dice_.below(4)));
    jump(header);
    block_ = header;
    for (ValueId& value : slots_) {
      const Rep rep = graph_[value].rep;
      value = addPhi(graph_, header, rep, rep == Rep::Value ? graph_.vm->anyType() : 0, {value});
    }
    const ValueId left = pop();
    statements(1 + dice_.below(4), depth);
    const ValueId next = binary(Opcode::Sub, left, 1);
    const BlockId after = branch(binary(Opcode::Le, binary(Opcode::Xor, next, -1), -2), 57344);
    const std::vector<ValueId> atLatch = slots_;
    begin();
    emit(Opcode::Poll, {}, {}, state_);
    end();
    slots_.push_back(next);
    jump(header, slots_);
    slots_ = atLatch;
    block_ = after;
  }

  // Expressions, which each push a value

  uint32_t pickLocal(Sort sort) {
    for (;;) {
      const uint32_t local = dice_.below(kLocals.size());
      if (kLocals[local] == sort) {
        return kFirstLocal + local;
      }
    }
  }

  void push(ValueId pointer) {
    slots_.push_back(dice_.oneIn(2) ? borrowed(pointer) : retained(pointer));
    end();
  }

  void loadLocal(Sort sort) {
    begin();
    const ValueId local = slots_[pickLocal(sort)];
    const ValueId pointer = pointerOf(local);
    if (sort != Sort::Any && dice_.oneIn(4)) {
      // A second reference of the same kind, whichever that is.
      emit(Opcode::Retain, {}, {local});
      slots_.push_back(local);
      end();
      return;
    }
    if (sort != Sort::Any) {
      push(pointer);
      return;
    }
    choose(
        binary(Opcode::Eq, pointer, 0), [&] { push(emit(Opcode::Address, {None})); },
        [&] { push(pointer); });
  }

  void pushBox(Sort sort, ValueId number, std::vector<ValueId> released = {}) {
    if (sort == Sort::Float) {
      number = emit(Opcode::IntToFloat, {}, {number});
    }
    slots_.push_back(
        owned(emit(Opcode::NewBox, {sort == Sort::Float ? kFloatBox : kIntBox}, {number})));
    end(std::move(released));
  }

  ValueId open(ValueId value, Sort sort) {
    const ValueId pointer = pointerOf(value);
    const auto number = [&](uint32_t kind) {
      const ValueId opened = emit(Opcode::OpenBox, {kind}, {pointer});
      return kind == kIntBox ? opened : emit(Opcode::FloatToInt, {}, {opened});
    };
    const uint32_t kind = sort == Sort::Int || (sort == Sort::Any && dice_.oneIn(2)) ? 0 : 1;
    const ValueId isBox = emit(Opcode::IsBox, {kind}, {pointer});
    if (sort != Sort::Any) {
      guard(isBox);
      return number(kind);
    }
    choose(isBox, [&] { slots_.push_back(number(kind)); }, [&] { slots_.push_back(integer(5)); });
    return pop();
  }

  void arithmetic(Sort sort, int depth) {
    const Sort other = dice_.among({sort, sort, Sort::Any});
    expression(sort, depth);
    expression(other, depth);
    begin();
    const ValueId right = pop();
    const ValueId left = pop();
    const ValueId sum = emit(Opcode::Add, {}, {open(left, sort), open(right, other)});
    pushBox(sort, binary(Opcode::And, binary(Opcode::Add, sum, 1), 31), {left, right});
  }

  /// Makes the top of the stack a reference that can be stored.
  void own() {
    if (graph_[slots_.back()].type == TypeSet{1} << id(Type::Owned)) {
      return;
    }
    const ValueId value = pop();
    slots_.push_back(owned(pointerOf(value)));
    const auto retain = [&] { retained(pointerOf(value)); };
    if (dice_.oneIn(2)) {
      retain();
      end({value});
    } else {
      choose(emit(Opcode::IsType, {1 << id(Type::Owned)}, {value}), [] {}, retain);
      end();
    }
  }

  void newRecord(int depth) {
    for (const Sort sort : kFields) {
      expression(sort, depth);
      own();
    }
    pack();
  }

  void pack() {
    begin();
    const HelperId allocator = dice_.oneIn(8) ? HelperId::NewRecord : allocator_;
    const ValueId record = emit(Opcode::Allocate, {id(allocator)}, {}, state_);
    emit(Opcode::Known, kBits, {record, integer(0)});
    for (size_t field = kFields.size(); field-- > 0;) {
      emit(Opcode::Known, fieldAt(field), {record, integer(0)});
      emit(Opcode::Store, fieldAt(field), {record, pointerOf(pop())});
    }
    slots_.push_back(owned(record));
    end();
  }

  void loadField(Sort sort, int depth) {
    expression(Sort::Record, depth);
    begin();
    const ValueId record = pop();
    if (sort == Sort::Int && dice_.oneIn(3)) {
      pushBox(sort, emit(Opcode::Load, kBits, {pointerOf(record)}), {record});
      return;
    }
    const size_t field = sort == Sort::Int ? 0 : 1 + dice_.below(2);
    slots_.push_back(retained(emit(Opcode::Load, fieldAt(field), {pointerOf(record)})));
    end({record});
  }

  void constant(Sort sort) {
    begin();
    if (sort == Sort::Any || sort == Sort::Record) {
      push(emit(Opcode::Address, {sort == Sort::Any ? None : GlobalRecord}));
    } else if (sort == Sort::Int && dice_.oneIn(3)) {
      push(emit(Opcode::Address, {GlobalInt}));
    } else {
      pushBox(sort, integer(dice_.below(kSharedInts + 2)));
    }
  }

  void expression(Sort sort, int depth) {
    if (sort == Sort::Any && dice_.oneIn(2)) {
      sort = dice_.among({Sort::Int, Sort::Float, Sort::Record});
    }
    const uint32_t choice = dice_.below(depth == 0 ? 4 : 12);
    if (choice == 0) {
      constant(sort);
    } else if (choice < 4 || (choice > 5 && sort == Sort::Any)) {
      loadLocal(sort);
    } else if (choice == 4) {
      const auto side = [&] { expression(sort, depth - 1); };
      choose(coin(), side, side);
    } else if (choice == 5 && (sort == Sort::Int || sort == Sort::Any)) {
      loadField(sort, depth - 1);
    } else if (sort == Sort::Record) {
      newRecord(depth - 1);
    } else {
      arithmetic(sort, depth - 1);
    }
    if (dice_.oneIn(escapeOdds_ * 20)) {
      observe();
    }
  }

  // Statements

  void observe() {
    begin();
    const ValueId result =
        emit(Opcode::CallVm, {id(HelperId::Observe), 0, 0}, {integer(std::ssize(slots_))}, state_);
    end();
    begin();
    guard(binary(Opcode::Eq, result, 1));
  }

  void assign() {
    const Sort sort = dice_.oneIn(2) ? favorite_ : kLocals[dice_.below(kLocals.size())];
    if (sort == Sort::Any && dice_.oneIn(6)) {
      slots_.push_back(borrowed(integer(0)));
    } else {
      expression(sort, static_cast<int>(dice_.below(3)));
      own();
      begin();
    }
    const ValueId value = pop();
    end({std::exchange(slots_[pickLocal(sort)], value)});
  }

  /// Leaves a new record with the last references to what locals held, then lets it go.
  void discardLocals() {
    for (const Sort sort : kFields) {
      loadLocal(sort == Sort::Any ? Sort::Record : sort);
      own();
    }
    pack();
    for (size_t local = 0; local < kLocals.size(); ++local) {
      if (kLocals[local] == Sort::Record) {
        constant(Sort::Record);
        own();
        const ValueId value = pop();
        end({std::exchange(slots_[kFirstLocal + local], value)});
      }
    }
    begin();
    end({pop()});
  }

  void storeField() {
    const size_t field = dice_.below(kFields.size());
    expression(kFields[field], 1);
    own();
    expression(Sort::Record, 0);
    begin();
    const ValueId record = pop();
    const ValueId value = pointerOf(pop());
    const ValueId container = pointerOf(record);
    const ValueId old = emit(Opcode::Load, fieldAt(field), {container});
    if (!dice_.oneIn(3)) {
      emit(Opcode::Settle, {}, {}, state_);
      emit(Opcode::ReuseBox, {}, {container, value, old});
    }
    emit(Opcode::Store, fieldAt(field), {container, value});
    end({owned(old), record});
  }

  void bumpBits() {
    expression(Sort::Record, 0);
    begin();
    const ValueId record = pop();
    const ValueId bits = emit(Opcode::Load, kBits, {pointerOf(record)});
    emit(Opcode::Store, kBits, {pointerOf(record), binary(Opcode::Add, bits, 1)});
    end({record});
  }

  void noteIdentity() {
    const Sort sort = kLocals[dice_.below(kLocals.size())];
    expression(sort, 0);
    expression(sort, 0);
    begin();
    const ValueId right = pop();
    const ValueId left = pop();
    const ValueId isSame = emit(Opcode::Eq, {}, {pointerOf(left), pointerOf(right)});
    emit(Opcode::Call, {id(HelperId::Note)},
         {emit(Opcode::Select, {}, {isSame, integer(1), integer(0)})});
    end({left, right});
  }

  void conditional(int depth) {
    const ValueId isNone = emit(
        Opcode::Eq, {}, {pointerOf(slots_[pickLocal(Sort::Any)]), emit(Opcode::Address, {None})});
    const auto side = [&] { statements(dice_.below(3), depth); };
    choose(dice_.oneIn(4) ? isNone : coin(), side, side);
  }

  void statements(uint32_t count, int depth) {
    for (; count > 0; --count) {
      const uint32_t choice = dice_.below(14);
      if (choice < 2 && depth > 0) {
        loop(depth - 1);
      } else if (choice < 4 && depth > 0) {
        conditional(depth - 1);
      } else if (choice == 4) {
        storeField();
      } else if (choice == 5) {
        bumpBits();
      } else if (choice == 6 && dice_.oneIn(escapeOdds_)) {
        noteIdentity();
      } else if (choice == 7 && dice_.oneIn(escapeOdds_)) {
        observe();
      } else if (choice == 8 && dice_.oneIn(2)) {
        discardLocals();
      } else {
        assign();
      }
    }
  }

  Dice dice_;
  bool stopsAnywhere_;
  /// Programs differ in how often they let things escape.
  uint32_t escapeOdds_;
  /// Half of the assignments are of this sort.
  Sort favorite_;
  HelperId allocator_;
  hir::Graph graph_;
  BlockId block_ = hir::kNoBlock;
  /// The clock, the locals, then the operand stack.
  std::vector<ValueId> slots_;
  /// That of the current instruction's start.
  ValueId state_ = hir::kNoValue;
};

class HeapFiller {
 public:
  HeapFiller(Heap& heap, uint32_t seed)
      : heap_(heap), dice_(seed), none_(heap.add({.isImmortal = true})) {}

  std::vector<int64_t> fill() {
    heap_.globals = {fresh(Sort::Record, 1), heap_.box(Kind::Int, 20)};
    for (size_t local = 0; local < kLocals.size(); ++local) {
      const Sort sort = kLocals[local];
      const bool isBorrowed = dice_.oneIn(5);
      Object* object = isBorrowed && sort == Sort::Any ? nullptr : objectOf(sort, 1);
      if (isBorrowed && object != nullptr) {
        heap_.globals.push_back(object);
      }
      heap_.setSlot(kFirstLocal + local, isBorrowed ? Type::Borrowed : Type::Owned,
                    std::bit_cast<int64_t>(object));
    }
    return {std::bit_cast<int64_t>(none_), std::bit_cast<int64_t>(heap_.globals[0]),
            std::bit_cast<int64_t>(heap_.globals[1])};
  }

 private:
  Object* fresh(Sort sort, int depth) {
    if (sort != Sort::Record) {
      const int64_t number = dice_.below(12);
      return sort == Sort::Int
                 ? heap_.box(Kind::Int, number)
                 : heap_.box(Kind::Float, std::bit_cast<int64_t>(static_cast<double>(number)));
    }
    Object* record = heap_.add({.name = ++names_, .hasFinalizer = dice_.oneIn(12)});
    std::ranges::transform(kFields, record->fields.begin(),
                           [&](Sort field) { return objectOf(field, depth - 1); });
    return record;
  }

  /// With a reference for the caller.
  Object* objectOf(Sort sort, int depth) {
    if (sort == Sort::Any) {
      sort = dice_.among({Sort::Int, Sort::Float, Sort::Any, Sort::Record, Sort::Record});
    }
    if (sort == Sort::Any || depth < -1) {
      return sort == Sort::Int ? fresh(sort, depth) : none_;
    }
    Object*& last = last_[static_cast<size_t>(sort)];
    if (last != nullptr && dice_.oneIn(4)) {
      last->count += last->isImmortal ? 0 : 1;
    } else {
      last = fresh(sort, depth);
    }
    return last;
  }

  Heap& heap_;
  Dice dice_;
  Object* none_;
  /// By sort.
  std::array<Object*, 4> last_{};
  uint8_t names_ = 0;
};

}  // namespace

hir::Graph randomProgram(const Vm& vm, uint32_t seed, bool stopsAnywhere) {
  return Writer(vm, seed, stopsAnywhere).write();
}

std::vector<int64_t> prepare(Heap& heap, uint32_t seed) { return HeapFiller(heap, seed).fill(); }

}  // namespace tierup::test::counting
