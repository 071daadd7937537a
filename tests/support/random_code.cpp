// Fields 0 and 1 usually hold integers, and field 2 a float. Field 3, the elements and the cell
// hold anything.
#include "tests/support/random_code.h"

#include <bit>
#include <cstddef>
#include <limits>

#include "tests/support/random_region.h"

namespace tierup::test {

namespace {

constexpr uint32_t kFloatField = 2;
constexpr uint32_t kMixedField = 3;
constexpr int64_t kSize = kParts;

}  // namespace

uint32_t RandomCode::unbox(Type type, uint32_t value) {
  return op(Unbox, {type == Type::Float ? Rep::Float : Rep::Int}, {value});
}

uint32_t RandomCode::guarded(Type type, uint32_t value) {
  return unbox(type, op(GuardType, {typeSet(type)}, {value}));
}

uint32_t RandomCode::payloadOf(uint32_t local, Type type) {
  const auto known = knownTypes.find(local);
  const uint32_t value = op(Get, {local});
  return known != knownTypes.end() && known->second == type ? unbox(type, value)
                                                            : guarded(type, value);
}

void RandomCode::set(uint32_t local, uint32_t value) {
  knownTypes.erase(local);
  op(Set, {local}, {value});
}

uint32_t RandomCode::mixedLocal() {
  const uint32_t which = dice_.below(2);
  const bool isScoped = ((scope >> which) & 1U) != 0 && dice_.oneIn(2);
  return (isScoped ? local::kScoped : local::kMixed) + which;
}

uint32_t RandomCode::object() {
  if (dice_.oneIn(5)) {
    return op(Address, {dice_.below(2)});
  }
  return payloadOf(local::kObjects + dice_.below(2), Type::Object);
}

uint32_t RandomCode::field(uint32_t object, uint32_t name) {
  return op(Call, {HelperId::FieldOf}, {object, integer(name)});
}

uint32_t RandomCode::element(uint32_t object) {
  uint32_t position = 0;
  if (dice_.oneIn(2)) {
    position = integer(dice_.below(kParts));
  } else if (dice_.oneIn(6)) {
    position = payloadOf(local::kFuel, Type::Int);
  } else {
    position = op(And, {}, {integerLeaf(), integer(kSize - 1)});
  }
  const uint32_t size = op(Load, {Width::I64, Class::Layout, offsetof(Object, size)}, {object});
  op(Guard, {ExitKind::Speculation}, {binary(Below, position, size)});
  return op(Add, {},
            {op(Call, {HelperId::ElementsOf}, {object}), binary(Shl, position, integer(4))});
}

uint32_t RandomCode::cell() {
  return dice_.oneIn(2)
             ? op(SlotAddress, {local::kCaptured})
             : op(Load, {Width::I64, Class::Constant, offsetof(test::Context, cell)}, {context()});
}

uint32_t RandomCode::integerLeaf() {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  switch (dice_.below(12)) {
    case 0:
    case 1:
      return integer(static_cast<int64_t>(dice_.below(9)) - 3);
    case 2:
      return dice_.oneIn(2) ? op(Word, {kWordSymbol})
                            : integer(dice_.among<int64_t>({kLargest, -kLargest - 1, 64, 1 << 30}));
    case 3:
    case 4: {
      const uint32_t holder = object();
      return guarded(Type::Int,
                     op(Load, {Width::Value, Class::Field, 0}, {field(holder, dice_.below(2))}));
    }
    case 5:
      return payloadOf(local::kFuel, Type::Int);
    case 6:
      if (dice_.oneIn(3)) {
        return dice_.oneIn(2)
                   ? op(Call, {HelperId::ReadCounter}, {context()})
                   : op(Load, {Width::I64, Class::Constant, offsetof(test::Context, limit)},
                        {context()});
      }
      return op(Load,
                {dice_.below(static_cast<size_t>(Width::F64)), Class::Global,
                 offsetof(test::Context, bytes) + (dice_.below(2) * sizeof(int64_t))},
                {context()});
    default:
      return payloadOf(local::kInts + dice_.below(2), Type::Int);
  }
}

uint32_t RandomCode::integerExpression(int depth) {
  if (depth == 0 || dice_.oneIn(3)) {
    return integerLeaf();
  }
  const uint32_t left = integerExpression(depth - 1);
  switch (dice_.below(16)) {
    case 0:
      return op(FloatToInt, {}, {floatExpression(0)});
    case 1:
      return op(Call, {HelperId::SumBelow}, {left});
    case 2:
      return op(Call, {HelperId::Mix}, {left, op(TagOf, {}, {op(Get, {mixedLocal()})})});
    case 3:
      return op(Select, {}, {binary(Lt, left, integer(2)), left, integerLeaf()});
    case 4: {
      const uint32_t divisor = op(Or, {}, {integerLeaf(), integer(dice_.oneIn(4) ? 0 : 1)});
      op(Guard, {ExitKind::Speculation}, {op(Not, {}, {binary(Eq, divisor, integer(0))})});
      return binary(dice_.among({FloorDiv, FloorMod, UnsignedDiv}), left, divisor);
    }
    case 5: {
      const uint32_t right = integerLeaf();
      return binary(dice_.among({AddChecked, AddChecked, SubChecked, MulChecked}), left, right);
    }
    default: {
      const uint32_t right = integerExpression(depth - 1);
      return binary(dice_.among({Add, Add, Add, Sub, Sub, Mul, And, And, Or, Xor, Shl, Shr, Sar}),
                    left, right);
    }
  }
}

uint32_t RandomCode::floatExpression(int depth) {
  switch (dice_.below(depth == 0 ? 5 : 10)) {
    case 0:
      return op(Float, {std::bit_cast<int64_t>(dice_.among({0.0, -0.0, 1.0, 2.0, -1.5, 0.1}))});
    case 1:
      return guarded(Type::Float,
                     op(Load, {Width::Value, Class::Field, 0}, {field(object(), kFloatField)}));
    case 2:
      return op(IntToFloat, {}, {integerLeaf()});
    case 3:
    case 4:
      return payloadOf(local::kFloat, Type::Float);
    case 5: {
      const uint32_t operand = floatExpression(depth - 1);
      return op(dice_.among({FNeg, FAbs, FSqrt, FFloor, FCeil}), {}, {operand});
    }
    default: {
      const std::vector<uint32_t> operands{floatExpression(depth - 1), floatExpression(depth - 1)};
      return dice_.oneIn(8) ? op(Call, {HelperId::Average}, operands)
                            : op(dice_.among({FAdd, FSub, FMul, FDiv}), {}, operands);
    }
  }
}

uint32_t RandomCode::condition() {
  std::vector<uint32_t> operands;
  switch (dice_.below(10)) {
    case 0:
      operands = {floatExpression(1), floatExpression(0)};
      return op(dice_.among({FEq, FLt, FLe}), {}, operands);
    case 1:
      return op(Eq, {}, {object(), object()});
    case 2:
      return op(Call, {HelperId::IsTruthy}, {op(Get, {mixedLocal()})});
    case 3:
      operands = {op(Get, {mixedLocal()})};
      return op(IsType, {1 + dice_.below(testVm().anyType())}, operands);
    case 4:
      return op(Not, {}, {condition()});
    case 5:
      operands = {condition(), condition()};
      return op(dice_.among({Both, Either}), {}, operands);
    default:
      operands = {integerExpression(1), integerLeaf()};
      return op(dice_.among({Eq, Lt, Lt, Le, Below}), {}, operands);
  }
}

uint32_t RandomCode::anyValue() {
  switch (dice_.below(13)) {
    case 0:
      return op(Singleton, {dice_.among({Type::Nil, Type::False, Type::True})});
    case 1:
    case 2:
      return box(Type::Int, integerExpression(1));
    case 3:
      return box(Type::Float, floatExpression(1));
    case 4:
      return op(Load, {Width::Value, Class::Field, 0}, {field(object(), kMixedField)});
    case 5:
      return op(Load, {Width::Value, Class::Element, 0}, {element(object())});
    case 6:
      return dice_.oneIn(4) ? op(Get, {local::kCaptured})
                            : op(Load, {Width::Value, Class::Cell, 0}, {cell()});
    case 7:
      return dice_.oneIn(2) ? op(Call, {HelperId::OrElse}, {anyValue(), anyValue()})
                            : op(Select, {}, {condition(), anyValue(), anyValue()});
    case 8:
    case 9:
      return op(Get, {local::kInts + dice_.below(local::kMixed - local::kInts)});
    default:
      return op(Get, {mixedLocal()});
  }
}

uint32_t RandomCode::valueFor(uint32_t local) {
  if (local >= local::kMixed || dice_.oneIn(80)) {
    return anyValue();
  }
  if (local >= local::kObjects) {
    return dice_.oneIn(2) ? op(Get, {local::kObjects + dice_.below(2)})
                          : box(Type::Object, object());
  }
  if (dice_.oneIn(6)) {
    return op(Get, {local == local::kFloat ? local : local::kInts + dice_.below(2)});
  }
  return local == local::kFloat ? box(Type::Float, floatExpression())
                                : box(Type::Int, integerExpression());
}

uint32_t RandomCode::valueForField(uint32_t name) {
  if (name == kMixedField) {
    return anyValue();
  }
  return valueFor(name == kFloatField ? local::kFloat : local::kInts);
}

void RandomCode::storePart(Class memory, uint32_t object, uint32_t address, uint32_t value) {
  op(Store, {Width::Value, memory, 0}, {address, value});
  op(Call, {HelperId::Barrier}, {object, value});
}

/// Stores to an object that nothing else refers to are not visible, so exits may follow them.
uint32_t RandomCode::allocate(bool mayNest) {
  const uint32_t size = integer(kSize);
  const uint32_t created = op(Allocate, {HelperId::NewObject}, {context(), size});
  op(Known, {Width::I64, Class::Layout, offsetof(Object, size)}, {created, size});
  for (uint32_t name = 0; name < kMixedField; ++name) {
    const uint32_t address = field(created, name);
    if (dice_.oneIn(2)) {
      op(Known, {Width::Value, Class::Field, 0}, {address, op(Singleton, {Type::Nil})});
    }
    storePart(Class::Field, created, address, valueForField(name));
  }
  const uint32_t value = box(Type::Object, created);
  if (dice_.oneIn(2)) {
    uint32_t last = value;
    if (!dice_.oneIn(8)) {
      last = mayNest && dice_.oneIn(2) ? allocate(false) : anyValue();
    }
    storePart(Class::Field, created, field(created, kMixedField), last);
  }
  if (dice_.oneIn(4)) {
    const uint32_t address = element(created);
    storePart(Class::Element, created, address, anyValue());
  }
  return value;
}

/// Generic arithmetic: a branch on the type, and a join.
void RandomCode::dispatch() {
  const uint32_t source = mixedLocal();
  const uint32_t target = mixedLocal();
  const uint32_t value = op(Get, {source});
  const uint32_t done = newLabel();
  const uint32_t variable = done;
  const bool setsEarly = dice_.oneIn(2);
  const auto finish = [&](uint32_t result) {
    setsEarly ? set(target, result) : static_cast<void>(op(Write, {variable}, {result}));
  };
  knownTypes.erase(target);
  for (const Type type : {Type::Int, Type::Float}) {
    const uint32_t other = newLabel();
    const uint32_t isOther = op(Not, {}, {op(IsType, {typeSet(type)}, {value})});
    op(JumpIf, {other, static_cast<int64_t>(dice_.below(3)) - 1}, {isOther});
    const uint32_t payload = unbox(type, op(Refine, {typeSet(type)}, {value}));
    const uint32_t sum = type == Type::Int ? binary(Add, payload, integerLeaf())
                                           : binary(FAdd, payload, floatExpression(0));
    finish(type == Type::Int && dice_.oneIn(4) ? box(Type::Float, op(IntToFloat, {}, {sum}))
                                               : box(type, sum));
    op(Jump, {done});
    op(Label, {other});
  }
  if (dice_.oneIn(10)) {
    op(Exit, {ExitKind::Speculation});
  } else if (!setsEarly || dice_.oneIn(2)) {
    finish(anyValue());
  }
  op(Label, {done});
  if (!setsEarly) {
    set(target, op(Read, {variable, Rep::Value}));
  }
}

void RandomCode::changeHeap() {
  const uint32_t holder = object();
  const uint32_t name = dice_.below(kParts);
  if (dice_.oneIn(10)) {
    op(Call, {HelperId::SwapFields}, {holder});
  } else if (dice_.oneIn(3)) {
    const uint32_t address = element(holder);
    storePart(Class::Element, holder, address, dice_.oneIn(6) ? allocate(false) : anyValue());
  } else {
    const uint32_t address = field(holder, name);
    storePart(Class::Field, holder, address, valueForField(name));
  }
}

void RandomCode::changeGlobals() {
  if (dice_.oneIn(2)) {
    op(Store, {Width::Value, Class::Cell, 0}, {cell(), anyValue()});
  } else if (dice_.oneIn(3)) {
    op(Call, {HelperId::BumpCounter}, {context(), integerExpression(1)});
  } else {
    const std::vector<uint32_t> operands{context(), integerExpression(1)};
    op(Store,
       {dice_.below(static_cast<size_t>(Width::F64)), Class::Global,
        offsetof(test::Context, bytes) + (dice_.below(3) * sizeof(int32_t))},
       operands);
  }
}

void RandomCode::statement() {
  switch (dice_.below(16)) {
    case 0:
    case 1:
      dispatch();
      break;
    case 2:
    case 3:
    case 4:
      changeHeap();
      break;
    case 5:
    case 6:
      changeGlobals();
      break;
    case 7:
    case 8: {
      const uint32_t target = dice_.oneIn(3) ? mixedLocal() : local::kObjects + dice_.below(2);
      set(target, allocate(true));
      break;
    }
    case 9: {
      const uint32_t first = dice_.among({local::kInts, local::kObjects, local::kMixed});
      const uint32_t saved = op(Get, {first});
      set(first, op(Get, {first + 1}));
      set(first + 1, saved);
      break;
    }
    default:
      // An exit of the second assignment must not show the first.
      for (uint32_t count = 1 + dice_.below(2); count > 0; --count) {
        const uint32_t target = dice_.oneIn(4)
                                    ? mixedLocal()
                                    : local::kInts + dice_.below(local::kMixed - local::kInts);
        set(target, valueFor(target));
      }
  }
}

}  // namespace tierup::test
