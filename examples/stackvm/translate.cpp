// Bytecode to micro-ops: a translation for each instruction and each set of operand types seen.
#include <tierup/loop_translator.h>

#include "jit.h"

namespace {

constexpr Field kSize{Width::I64, kHeader, offsetof(ArrayObject, size)};
constexpr Field kFirstItem{Width::I64, kHeader, offsetof(ArrayObject, items)};
constexpr Field kItemBits{Width::I64, kItems};
constexpr Field kItemDouble{Width::F64, kItems};

/// A popped value, of a type that a precondition guards.
struct Operand {
  Val value;
  Type type;

  [[nodiscard]] Val payload() const { return value.emitter->unbox(value); }
  [[nodiscard]] Val toDouble() const {
    return type == Double ? value.emitter->unbox(value, Rep::Float)
                          : value.emitter->op(Opcode::IntToFloat, payload());
  }
};

struct Step : Tracelet<LoopPlace> {
  using Tracelet::Tracelet;

  void translate(const Jit& jit, uint32_t key) {
    begin(start(), LoopPlace{pc() + 1});
    const Instruction& instruction = jit.program.code[pc()];
    std::array<Operand, 3> operands{};
    std::vector<tierup_precondition> guards;
    uint32_t slot = jit.program.locals + instruction.depth;
    for (int n = instruction.pops - 1; n >= 0; --n, key >>= kTypeBits) {
      operands[n] = {op(Opcode::Pop), static_cast<Type>(key % (1U << kTypeBits))};
      if (dependsOnTypes(instruction.op)) {
        guards.push_back({--slot, 1U << operands[n].type});
      }
    }
    mayOverflow = jit.isDistrusted(pc());
    emitBody(instruction, operands, jit.profile(pc()).results);
    goToNext();
    submit(guards);
  }

  void emitBody(const Instruction& instruction, const std::array<Operand, 3>& operands,
                uint32_t itemTypes) {
    const auto& [a, b, c] = operands;
    const Value constant = instruction.constant;
    const auto target = LoopPlace::fromOffset(instruction.operand);
    switch (instruction.op) {
      case Op::Constant:
        return give(constant.type(), constant.is(Double) ? number(constant.asDouble())
                                                         : integer(constant.payload()));
      case Op::Load:
        op(Opcode::Push, emit(Opcode::Get, {instruction.operand}));
        break;
      case Op::Store:
        emit(Opcode::Set, {instruction.operand}, {a.value});
        break;
      case Op::Add:
        return arithmetic(Opcode::Add, Opcode::FAdd, a, b);
      case Op::Sub:
        return arithmetic(Opcode::Sub, Opcode::FSub, a, b);
      case Op::Mul:
        return arithmetic(Opcode::Mul, Opcode::FMul, a, b);
      case Op::Div:
        return give(Double, op(Opcode::FDiv, a.toDouble(), b.toDouble()));
      case Op::Mod:
        guard(less(integer(0), b.payload()));
        return give(Int, op(Opcode::FloorMod, a.payload(), b.payload()));
      case Op::Sqrt:
        return give(Double, op(Opcode::FSqrt, a.toDouble()));
      case Op::Less:
        return give(Bool, select(apply(Opcode::Lt, Opcode::FLt, a, b), integer(1), integer(0)));
      case Op::Equal:
        return give(Bool, select(apply(Opcode::Eq, Opcode::FEq, a, b), integer(1), integer(0)));
      case Op::Jump:
        return goTo(target, 1);
      case Op::Unless:
        return leaveIf(equal(a.payload(), 0), Likelihood::Unknown, [&] { goTo(target); });
      case Op::Get:
        return giveItem(itemAddress(a, b), itemTypes);
      case Op::Put:
        return storeItem(itemAddress(a, b), c);
      case Op::Print:
        call(kPrint, {a.value});
        break;
      case Op::NewArray:
      case Op::Halt:
        exit(ExitKind::Interrupt);
        return end();
    }
  }

  /// Pushes the instruction's result.
  void give(Type type, Val payload) {
    op(Opcode::Push, type == Nil ? singleton(Nil) : box(type, payload));
  }

  Val apply(Opcode onInts, Opcode onDoubles, Operand a, Operand b) {
    return a.type == Int && b.type == Int ? op(onInts, a.payload(), b.payload())
                                          : op(onDoubles, a.toDouble(), b.toDouble());
  }

  void arithmetic(Opcode onInts, Opcode onDoubles, Operand a, Operand b) {
    const Val result = apply(onInts, onDoubles, a, b);
    if (a.type != Int || b.type != Int) {
      return give(Double, result);
    }
    const Val fits = below(result - INT32_MIN, int64_t{1} << 32);
    if (mayOverflow) {
      leaveIf(!fits, Likelihood::Unknown, [&] { give(Double, op(Opcode::IntToFloat, result)); });
    } else {
      guard(fits);
    }
    give(Int, result);
  }

  Val itemAddress(Operand array, Operand index) {
    guard(below(index.payload(), load(kSize, array.payload())));
    return load(kFirstItem, array.payload()) + (index.payload() * sizeof(Value));
  }

  void giveItem(Val address, uint32_t typesSeen) {
    const Val bits = load(kItemBits, address);
    const Val payload = op(Opcode::Sar, bits << 16, integer(16));
    for (const Type type : {Double, Int, Array, Bool, Nil}) {
      if ((typesSeen & (1U << type)) != 0) {
        leaveIf(type == Double ? below(bits, Value::prefixOf(Nil))
                               : equal(bits & ~Value::kPayloadMask, Value::prefixOf(type)),
                Likelihood::Usual,
                [&] { give(type, type == Double ? load(kItemDouble, address) : payload); });
      }
    }
    exit();
    end();
  }

  void storeItem(Val address, Operand item) {
    if (item.type == Double) {
      return store(kItemDouble, address, item.toDouble());
    }
    const Val payload = item.type == Nil ? integer(0) : item.payload() & Value::kPayloadMask;
    store(kItemBits, address, payload | Value::prefixOf(item.type));
  }

  bool mayOverflow = false;
};

struct ProgramTranslator : LoopTranslator {
  explicit ProgramTranslator(const Jit& owner)
      : LoopTranslator(owner, owner.program.locals), jit(owner) {}

  void translateAt(LoopPlace place) override {
    const tierup_distribution& seen = jit.profile(place.pc).types;
    for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] > 0; ++n) {
      Step(jit.vm(), outline(), place, seen.counts[n]).translate(jit, seen.keys[n]);
    }
  }
  [[nodiscard]] uint32_t depthAt(int pc) const override { return jit.program.code[pc].depth; }

  const Jit& jit;
};

}  // namespace

void Jit::translate() { ProgramTranslator(*this).run(program.name); }
