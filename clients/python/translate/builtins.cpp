// Built-in functions and methods done in place. Each covers the usual arguments.
#include "clients/python/runtime/containers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;
using Arguments = std::vector<Operand>;
/// Does the call, once the callable has been checked.
using Expansion = std::function<void(const Arguments&)>;

/// Checks that a float is within what an int of ours holds.
Operand truncated(Tracelet& t, Val number) {
  const Val whole = t.op(Opcode::FloatToInt, number);
  t.check(!equal(whole, INT64_MIN));
  return t.ofInt(whole);
}

Expansion expandMath(Tracelet& t, Builtin builtin, Kind kind) {
  return [=, &t](const Arguments& arguments) {
    const bool rounds = builtin == Builtin::Floor || builtin == Builtin::Ceil;
    if ((rounds || builtin == Builtin::Int) && kind != Kind::Float) {
      return t.finish({t.ofInt(t.toInt(arguments[0], kind))});
    }
    const Val x = t.toFloat(arguments[0], kind);
    const auto apply = [&](MathFunction function) {
      return t.ofFloat(
          checkFinite(t, t.call(Helper::ApplyMath, {t.integer(Emitter::raw(function)), x, x})));
    };
    switch (builtin) {
      case Builtin::Int:
        return t.finish({truncated(t, x)});
      case Builtin::Floor:
      case Builtin::Ceil:
        return t.finish(
            {truncated(t, t.op(builtin == Builtin::Floor ? Opcode::FFloor : Opcode::FCeil, x))});
      case Builtin::Float:
        return t.finish({kind == Kind::Float ? t.retained(arguments[0]) : t.ofFloat(x)});
      case Builtin::Fabs:
        return t.finish({t.ofFloat(t.op(Opcode::FAbs, x))});
      case Builtin::Sqrt:
        t.check(t.op(Opcode::FLe, t.number(0), x));
        return t.finish({t.ofFloat(t.op(Opcode::FSqrt, x))});
      case Builtin::Sin:
        return t.finish({apply(MathFunction::Sin)});
      case Builtin::Cos:
        return t.finish({apply(MathFunction::Cos)});
      default:
        return t.finish({apply(builtin == Builtin::Exp ? MathFunction::Exp : MathFunction::Log)});
    }
  };
}

Expansion expandAbs(Tracelet& t, Kind kind) {
  return [=, &t](const Arguments& arguments) {
    if (kind == Kind::Float) {
      return t.finish({t.ofFloat(t.op(Opcode::FAbs, t.toFloat(arguments[0])))});
    }
    const Val x = t.toInt(arguments[0], kind);
    t.check(!equal(x, INT64_MIN));
    t.finish({t.ofInt(t.select(less(x, 0), t.integer(0) - x, x))});
  };
}

/// The result is one of the arguments, as it is.
Expansion expandExtremum(Tracelet& t, int relation, Signature kinds, int count) {
  for (int n = 0; n < count; ++n) {
    if (!isNumber(kinds[n]) || (count > 2 && kinds[n] != kinds[0])) {
      return nullptr;
    }
  }
  return [=, &t](const Arguments& arguments) {
    Operand best = arguments[0];
    for (int n = 1; n < count; ++n) {
      const Val isBetter = compareNumbers(t, relation, arguments[n], kinds[n], best, kinds[0]);
      if (kinds[0] == Kind::Int && kinds[n] == Kind::Int) {
        best = t.ofInt(t.select(isBetter, t.toInt(arguments[n]), t.toInt(best)));
      } else {
        best = {t.select(isBetter, arguments[n].value, best.value),
                arguments[n].leaves | best.leaves};
      }
    }
    t.finish({t.retained(best)});
  };
}

/// CPython shrinks a list that would be less than half full.
void popLast(Tracelet& t, Val list) {
  const Val size = t.load(kListSize, list) - 1;
  t.check(atMost(t.load(kListCapacity, list) >> 1, size));
  const Val item = itemOf(t, list, Kind::List, size);
  t.store(kListSize, list, size);
  t.finish({t.ofObject(item)});
}

Expansion expandMethod(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  if (builtin == Builtin::Append && count == 2 && kinds[0] == Kind::List) {
    return [&t](const Arguments& arguments) {
      appendTo(t, t.exact(arguments[0], Kind::List), arguments[1]);
      t.finish({t.retained(t.constant(Py_None))}, {arguments[0], t.operand(0)});
    };
  }
  if (builtin == Builtin::Pop && count == 1 && kinds[0] == Kind::List) {
    return [&t](const Arguments& arguments) {
      const Val list = t.exact(arguments[0], Kind::List);
      t.check(!equal(t.load(kListSize, list), 0));
      popLast(t, list);
    };
  }
  if (t.saw(kSeenOutside)) {
    return nullptr;
  }
  if (builtin == Builtin::Add && count == 2 && kinds[0] == Kind::Set) {
    return [&t](const Arguments& arguments) {
      t.check(t.call(Helper::SetAdd, {t.exact(arguments[0], Kind::Set), arguments[1].value}));
      t.finish({t.retained(t.constant(Py_None))});
    };
  }
  if (builtin != Builtin::Get || count < 2 || count > 3 || kinds[0] != Kind::Dict) {
    return nullptr;
  }
  return [=, &t](const Arguments& arguments) {
    const Val found =
        t.call(Helper::DictGet, {t.exact(arguments[0], Kind::Dict), arguments[1].value});
    t.check(!equal(found, kCannot));
    const Operand otherwise = count == 3 ? arguments[2] : t.constant(Py_None);
    t.finish({t.retained({t.select(equal(found, 0), otherwise.value, t.ofObject(found).value),
                          otherwise.leaves | kObject})});
  };
}

Expansion expandUnary(Tracelet& t, Builtin builtin, Kind kind) {
  if (builtin == Builtin::Len && hasLength(kind)) {
    return [=, &t](const Arguments& arguments) {
      t.finish({t.ofInt(lengthOf(t, t.exact(arguments[0], kind), kind))});
    };
  }
  if (builtin == Builtin::Type && kind != Kind::Int && kind != Kind::Float) {
    return [&t](const Arguments& arguments) {
      t.finish({t.retained(t.ofObject(t.load(kObjectType, t.toObject(arguments[0]))))});
    };
  }
  if (builtin == Builtin::Ord && kind == Kind::Str) {
    return [&t](const Arguments& arguments) {
      const Val string = t.exact(arguments[0], Kind::Str);
      t.check(isAsciiCharacter(t, string));
      t.finish({t.ofInt(t.load(kAsciiCharacter, string))});
    };
  }
  if (builtin == Builtin::Chr && kind == Kind::Int) {
    return [&t](const Arguments& arguments) {
      const Val code = t.toInt(arguments[0]);
      t.check(below(code, 128));
      t.finish({t.retained(t.ofObject(asciiString(t, code)))});
    };
  }
  if (!isNumber(kind)) {
    return nullptr;
  }
  if (builtin == Builtin::Abs) {
    return expandAbs(t, kind);
  }
  const bool isMath =
      builtin >= Builtin::Ceil || builtin == Builtin::Int || builtin == Builtin::Float;
  return isMath ? expandMath(t, builtin, kind) : nullptr;
}

Expansion expand(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  if (count == 0 || count > Signature::kSize) {
    return nullptr;
  }
  if (builtin >= Builtin::Append && builtin <= Builtin::Add) {
    return expandMethod(t, builtin, kinds, count);
  }
  if (builtin == Builtin::Range) {
    bool areInts = count <= 3;
    for (int n = 0; n < count; ++n) {
      areInts = areInts && kinds[n] == Kind::Int;
    }
    return areInts && t.canFuse(GET_ITER, 0)
               ? Expansion([&t](const Arguments& all) { iterateRange(t, all); })
               : nullptr;
  }
  if ((builtin == Builtin::Min || builtin == Builtin::Max) && count > 1) {
    return expandExtremum(t, builtin == Builtin::Min ? Py_LT : Py_GT, kinds, count);
  }
  return count == 1 ? expandUnary(t, builtin, kinds[0]) : nullptr;
}

Arguments checkCallable(Tracelet& t, Builtin builtin) {
  const bool hasSelf = t.saw(kSeenSelf);
  t.check(both(t.is(t.operand(0), callableOf(builtin)),
               t.isType(t.operand(1).value, hasSelf ? kPresent : kNull)));
  return t.operands(hasSelf ? 1 : 2);
}

}  // namespace

bool translateBuiltin(Tracelet& t, Builtin builtin) {
  const int count = t.i().arg + (t.saw(kSeenSelf) ? 1 : 0);
  if (t.i().keywords >= 0) {
    return false;
  }
  if (builtin == Builtin::IsInstance && count == 2 && !t.saw(kSeenOutside)) {
    const Arguments arguments = checkCallable(t, builtin);
    const Val answer = t.call(Helper::IsInstance, {arguments[0].value, t.toObject(arguments[1])});
    t.check(!less(answer, 0));
    t.finish({t.ofBool(equal(answer, 1))});
    return true;
  }
  // Which calls of these the translation covers does not show in their arguments' types.
  const bool hasTrouble = t.saw(kSeenRaise) || builtin == Builtin::Pop || builtin == Builtin::Ord ||
                          builtin == Builtin::Chr;
  return dispatchOnSignatures(t, hasTrouble, [&](Signature kinds) -> Plan {
    const Expansion expansion = expand(t, builtin, kinds, count);
    return expansion ? Plan([=, &t] { expansion(checkCallable(t, builtin)); }) : nullptr;
  });
}

}  // namespace tierup::python
