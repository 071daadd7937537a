// Built-in functions and methods done in place. Each covers the usual arguments. Where CPython
// gives back an argument, so do these: a number has an identity.
#include <bit>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

void giveArgument(Tracelet& t, const Operand& argument) {
  t.finish({t.retained(t.pointerOf(argument))});
}

/// Checks that a float is within what an int of ours holds.
Operand truncated(Tracelet& t, Val number) {
  const Val whole = t.op(Opcode::FloatToInt, number);
  t.check(!equal(whole, INT64_MIN));
  return t.newInt(whole);
}

Operand applyMath(Tracelet& t, Builtin builtin, Val x) {
  const auto apply = [&](MathFunction function) {
    return t.newFloat(
        checkFinite(t, t.call(Helper::ApplyMath, {t.integer(Emitter::raw(function)), x, x})));
  };
  switch (builtin) {
    case Builtin::Int:
      return truncated(t, x);
    case Builtin::Floor:
      return truncated(t, t.op(Opcode::FFloor, x));
    case Builtin::Ceil:
      return truncated(t, t.op(Opcode::FCeil, x));
    case Builtin::Float:
      return t.newFloat(x);
    case Builtin::Abs:
    case Builtin::Fabs:
      return t.newFloat(t.op(Opcode::FAbs, x));
    case Builtin::Sqrt:
      t.check(t.op(Opcode::FLe, t.number(0), x));
      return t.newFloat(t.op(Opcode::FSqrt, x));
    case Builtin::Sin:
      return apply(MathFunction::Sin);
    case Builtin::Cos:
      return apply(MathFunction::Cos);
    default:
      return apply(builtin == Builtin::Exp ? MathFunction::Exp : MathFunction::Log);
  }
}

Expansion expandMath(Tracelet& t, Builtin builtin, Kind kind) {
  const bool givesInt = builtin == Builtin::Floor || builtin == Builtin::Ceil ||
                        builtin == Builtin::Int || builtin == Builtin::Abs;
  return [=, &t](const Operands& arguments) {
    if (isFloat(kind) || !givesInt) {
      const Val x = t.toFloat(arguments[0], kind);
      return builtin == Builtin::Float && kind == Kind::Float
                 ? giveArgument(t, arguments[0])
                 : t.finish({applyMath(t, builtin, x)});
    }
    const Val x = t.toInt(arguments[0], kind);
    if (builtin == Builtin::Abs) {
      t.check(!equal(x, INT64_MIN));
      t.leaveIf(less(x, 0), Likelihood::Unknown, [&] { t.finish({t.newInt(t.integer(0) - x)}); });
    }
    kind != Kind::Int ? t.finish({t.newInt(x)}) : giveArgument(t, arguments[0]);
  };
}

/// Gives the best of the arguments, knowing which is of those before `next`.
void giveExtremum(Tracelet& t, int relation, const Operands& arguments, Signature kinds, int best,
                  int next) {
  if (next == std::ssize(arguments)) {
    return giveArgument(t, arguments[best]);
  }
  t.leaveIf(compareNumbers(t, relation, arguments[next], kinds[next], arguments[best], kinds[best]),
            Likelihood::Unknown,
            [&] { giveExtremum(t, relation, arguments, kinds, next, next + 1); });
  giveExtremum(t, relation, arguments, kinds, best, next + 1);
}

Val popAt(Tracelet& t, Val list, Val index) {
  return t.nonNull(t.call(Helper::PopAt, {list, index}));
}

void popLast(Tracelet& t, Val list) {
  const Val size = t.load(kListSize, list) - 1;
  const Variable item = t.newVariable(Rep::Int);
  const Label done = t.newLabel();
  // CPython shrinks a list that would be less than half full.
  t.when(either(atMost(size, 0), less(size, t.load(kListCapacity, list) >> 1)), Likelihood::Unknown,
         [&] {
           t.write(item, popAt(t, list, t.integer(-1)));
           t.jump(done);
         });
  t.write(item, itemOf(t, list, Kind::List, size));
  t.store(kListSize, list, size);
  t.place(done);
  t.finish({t.owned(t.read(item))});
}

/// A built-in method takes an instance of a subclass as it is.
Val receiverOf(Tracelet& t, const Operand& operand, Kind kind) {
  if (!t.saw(kSeenSubclass)) {
    return t.exact(operand, kind);
  }
  const Val object = t.pointerOf(operand);
  t.choose(
      hasBits(t.load(kTypeFlags, t.load(kObjectType, object)), Emitter::raw(subclassFlagOf(kind))));
  return object;
}

Expansion expandMethod(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  if (builtin == Builtin::Append && count == 2 && kinds[0] == Kind::List) {
    return [&t](const Operands& arguments) {
      appendTo(t, receiverOf(t, arguments[0], Kind::List), arguments[1]);
      t.finish({t.constant(Py_None)}, {arguments[0], t.operand(0)});
    };
  }
  if (builtin == Builtin::Pop && count == 1 && kinds[0] == Kind::List) {
    return [&t](const Operands& arguments) { popLast(t, receiverOf(t, arguments[0], Kind::List)); };
  }
  if (builtin == Builtin::Pop && count == 2 && kinds[0] == Kind::List && kinds[1] == Kind::Int) {
    return [&t](const Operands& arguments) {
      const Val list = receiverOf(t, arguments[0], Kind::List);
      t.finish({t.owned(popAt(t, list, t.toInt(arguments[1])))});
    };
  }
  if (builtin == Builtin::Insert && count == 3 && kinds[0] == Kind::List && kinds[1] == Kind::Int) {
    return [&t](const Operands& arguments) {
      const Val list = receiverOf(t, arguments[0], Kind::List);
      t.check(t.call(Helper::InsertAt, {list, t.toInt(arguments[1]), t.pointerOf(arguments[2])}));
      t.finish({t.constant(Py_None)});
    };
  }
  if (builtin == Builtin::Add && count == 2 && kinds[0] == Kind::Set) {
    return [&t](const Operands& arguments) {
      t.check(
          t.call(Helper::SetAdd, {t.exact(arguments[0], Kind::Set), t.pointerOf(arguments[1])}));
      t.finish({t.constant(Py_None)});
    };
  }
  if (builtin >= Builtin::Keys && builtin <= Builtin::Items && count == 1 &&
      kinds[0] == Kind::Dict) {
    const auto kind = static_cast<Kind>(Emitter::raw(Kind::Keys) + Emitter::raw(builtin) -
                                        Emitter::raw(Builtin::Keys));
    return [=, &t](const Operands& arguments) {
      receiverOf(t, arguments[0], Kind::Dict);
      const Val view = t.allocate(Helper::NewView, typeOf(kind), {t.addressOf(typeOf(kind))});
      t.fill(kViewedDict, view, arguments[0]);
      t.finish({t.owned(view)}, {t.operand(0)});
    };
  }
  if (builtin != Builtin::Get || count < 2 || count > 3 || kinds[0] != Kind::Dict) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    const Val found = findKey(t, receiverOf(t, arguments[0], Kind::Dict), arguments[1], kinds[1]);
    t.leaveIf(equal(found, 0), Likelihood::Unknown, [&] {
      count == 3 ? giveArgument(t, arguments[2]) : t.finish({t.constant(Py_None)});
    });
    t.finish({t.retained(found)});
  };
}

/// The class of an argument, without making a number's box.
Val typeOfArgument(Tracelet& t, const Operand& argument, Kind kind) {
  if (kind == Kind::Int || kind == Kind::Float) {
    kind == Kind::Int ? t.toInt(argument) : t.toFloat(argument);
    return t.addressOf(typeOf(kind));
  }
  return t.load(kObjectType, t.pointerOf(argument));
}

Expansion expandUnary(Tracelet& t, Builtin builtin, Kind kind) {
  if (builtin == Builtin::Len && hasLength(kind)) {
    return [=, &t](const Operands& arguments) {
      t.finish({t.newInt(lengthOf(t, t.exact(arguments[0], kind), kind))});
    };
  }
  if (builtin == Builtin::Str || (builtin == Builtin::Repr && kind != Kind::Str)) {
    return expandToText(t, kind);
  }
  if (builtin == Builtin::Id) {
    return [&t](const Operands& arguments) {
      t.finish({t.newInt(t.nonNull(t.call(Helper::IdOf, {t.pointerOf(arguments[0])})))});
    };
  }
  if (builtin == Builtin::Hash) {
    return [&t](const Operands& arguments) {
      const Val hash = t.call(Helper::HashOf, {t.pointerOf(arguments[0]), t.integer(0)});
      t.check(!equal(hash, kNoHash));
      t.finish({t.newInt(hash)});
    };
  }
  if (builtin == Builtin::Callable) {
    return [=, &t](const Operands& arguments) {
      t.finish({t.ofBool(!equal(t.load(kTypeCall, typeOfArgument(t, arguments[0], kind)), 0))});
    };
  }
  if (builtin == Builtin::Type) {
    return [=, &t](const Operands& arguments) {
      t.finish({t.retained(typeOfArgument(t, arguments[0], kind))});
    };
  }
  if (const auto truthOf =
          builtin == Builtin::Bool && kind != Kind::Other ? planTruth(t, typeOf(kind)) : nullptr) {
    return [=, &t](const Operands& arguments) { t.finish({t.ofBool(truthOf(arguments[0]))}); };
  }
  if (builtin == Builtin::Ord && kind == Kind::Str) {
    return [&t](const Operands& arguments) {
      const Val string = t.exact(arguments[0], Kind::Str);
      t.check(isAsciiCharacter(t, string));
      t.finish({t.newInt(t.load(kAsciiCharacter, string))});
    };
  }
  if (builtin == Builtin::Chr && kind == Kind::Int) {
    return [&t](const Operands& arguments) {
      const Val code = t.toInt(arguments[0]);
      t.check(below(code, 128));
      t.finish({t.immortal(asciiString(t, code))});
    };
  }
  const bool isMath = builtin >= Builtin::Ceil || builtin == Builtin::Int ||
                      builtin == Builtin::Float || builtin == Builtin::Abs;
  if (builtin == Builtin::Abs && kind == Kind::Complex) {
    return [&t](const Operands& arguments) { t.finish({magnitudeOf(t, arguments[0])}); };
  }
  const bool takesNumpy =
      builtin != Builtin::Abs && builtin != Builtin::Floor && builtin != Builtin::Ceil;
  return isMath && (isNumber(kind) || (takesNumpy && isNumpyNumber(kind)))
             ? expandMath(t, builtin, kind)
             : nullptr;
}

void testInstance(Tracelet& t, const Operands& arguments, Kind kind) {
  const Val type = typeOfArgument(t, arguments[0], kind);
  const Val classes = t.pointerOf(arguments[1]);
  t.leaveIf(equal(type, classes), Likelihood::Unknown, [&] { t.finish({t.constant(Py_True)}); });
  const Val answer = t.call(Helper::IsInstance, {type, classes});
  t.check(!less(answer, 0));
  t.finish({t.ofBool(equal(answer, 1))});
}

void testSubclass(Tracelet& t, const Operands& arguments) {
  const Val answer =
      t.call(Helper::IsSubclass, {t.pointerOf(arguments[0]), t.pointerOf(arguments[1])});
  t.check(!less(answer, 0));
  t.finish({t.ofBool(equal(answer, 1))});
}

void findByName(Tracelet& t, const Operands& arguments, bool isTest) {
  const bool binds = !isTest && t.saw(kSeenBinding);
  const Peek peek = isTest ? kPeekTest : binds ? kPeekUnbound : kPeekValue;
  const Val found = t.call(Helper::PeekAttribute,
                           {t.pointerOf(arguments[0]), t.pointerOf(arguments[1]), t.integer(peek)});
  if (!isTest && arguments.size() == 2) {
    t.check(less(t.integer(0), found));
  } else {
    t.check(!equal(found, kCannot));
  }
  if (isTest) {
    return t.finish({t.ofBool(!equal(found, 0))});
  }
  if (arguments.size() == 3) {
    t.leaveIf(equal(found, 0), Likelihood::Unknown, [&] { giveArgument(t, arguments[2]); });
  }
  if (binds) {
    t.leaveIf(hasBits(found, 1), Likelihood::Unknown,
              [&] { t.finish({newBoundMethod(t, found - 1, t.lent(arguments[0]))}); });
  }
  t.finish({t.retained(found)});
}

void setByName(Tracelet& t, const Operands& arguments, bool isAsObject) {
  Operands released = t.operands();
  released.push_back(
      setAttribute(t, arguments[0], t.pointerOf(arguments[1]), arguments[2], isAsObject));
  t.finish({t.constant(Py_None)}, {released.rbegin(), released.rend()});
}

/// `tuple.__new__(cls, items)`.
Expansion expandNewTuple(Tracelet& t) {
  const int size = std::countr_zero(t.profile().results);
  if (!std::has_single_bit(t.profile().results) || size == 0 || size > kMostParameters) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    const Val type = t.pointerOf(arguments[0]);
    t.check(t.call(Helper::IsNamedTupleClass, {type}));
    const Operands items = itemsOfTuple(t, arguments[1], size);
    const Val tuple =
        t.emit(Opcode::Allocate, {Emitter::raw(Helper::NewNamedTuple)}, {type, t.integer(size)});
    t.known(kBuiltinType, tuple, type);
    t.known(kObjectType, tuple, type);
    t.known(kFixedSize, tuple, t.integer(size));
    t.storeAll(kTupleItem, sizeof(PyObject*), tuple, items);
    t.finish({finishTuple(t, tuple, items)});
  };
}

}  // namespace

Expansion expandBuiltin(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  if (count == 0 || count > 3) {
    return nullptr;
  }
  if ((builtin == Builtin::SetAttr || builtin == Builtin::SetAsObject) && count == 3) {
    return [=, &t](const Operands& arguments) {
      setByName(t, arguments, builtin == Builtin::SetAsObject);
    };
  }
  if (builtin == Builtin::Complex && count == 2 && isNumber(kinds[0]) && isNumber(kinds[1])) {
    return [=, &t](const Operands& arguments) {
      const Val real = t.toFloat(arguments[0], kinds[0]);
      t.finish({newComplex(t, real, t.toFloat(arguments[1], kinds[1]))});
    };
  }
  if (isOfStruct(builtin)) {
    return expandUnpacking(t, builtin, kinds, count);
  }
  if (builtin == Builtin::NewTuple) {
    return count == 2 ? expandNewTuple(t) : nullptr;
  }
  if (isCalledPlainly(builtin)) {
    return expandPlainCall(t, builtin, kinds, count);
  }
  if (builtin >= Builtin::Append && builtin <= Builtin::Add) {
    return expandMethod(t, builtin, kinds, count);
  }
  bool areInts = true;
  bool areNumbers = true;
  for (int n = 0; n < count; ++n) {
    areInts = areInts && kinds[n] == Kind::Int;
    areNumbers = areNumbers && isNumber(kinds[n]);
  }
  if (builtin == Builtin::Range && areInts) {
    return
        [&t](const Operands& arguments) { t.finish({buildRange(t, arguments)}, {t.operand(0)}); };
  }
  if ((builtin == Builtin::Min || builtin == Builtin::Max) && count > 1 && areNumbers) {
    return [=, &t](const Operands& arguments) {
      giveExtremum(t, builtin == Builtin::Min ? Py_LT : Py_GT, arguments, kinds, 0, 1);
    };
  }
  if (builtin == Builtin::IsInstance && count == 2) {
    return [=, &t](const Operands& arguments) { testInstance(t, arguments, kinds[0]); };
  }
  if (builtin == Builtin::IsSubclass && count == 2) {
    return [&t](const Operands& arguments) { testSubclass(t, arguments); };
  }
  if ((builtin == Builtin::HasAttr && count == 2) || (builtin == Builtin::GetAttr && count > 1)) {
    return [=, &t](const Operands& arguments) {
      findByName(t, arguments, builtin == Builtin::HasAttr);
    };
  }
  return count == 1 ? expandUnary(t, builtin, kinds[0]) : nullptr;
}

}  // namespace tierup::python
