// Calls of CPython's own C functions whose arguments leave no way to run Python code. They need no
// frames, and what has been checked before them still holds afterwards.
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

bool isMethodOfMatch(Builtin builtin) {
  return builtin >= Builtin::End && builtin <= Builtin::Start;
}

bool isHarmless(Builtin builtin, int position, Kind kind) {
  if (builtin >= Builtin::Enumerate) {
    // Walking one of these runs no code. The second argument of `enumerate` is a number.
    return kind == Kind::List || kind == Kind::Tuple || kind == Kind::Range || kind == Kind::Str ||
           kind == Kind::Dict || isView(kind) || (kind == Kind::Int && position > 0);
  }
  if (position == 0) {
    return kind == (isMethodOfMatch(builtin) ? Kind::Other : Kind::Str);
  }
  if (builtin == Builtin::Join) {
    return kind == Kind::List || kind == Kind::Tuple;
  }
  const bool takesTuple = builtin == Builtin::StartsWith || builtin == Builtin::EndsWith;
  return kind == Kind::Str || kind == Kind::Int || kind == Kind::None ||
         (kind == Kind::Tuple && takesTuple);
}

void checkKind(Tracelet& t, const Operand& operand, Kind kind) {
  kind == Kind::Int ? t.toInt(operand) : t.exact(operand, kind);
}

void checkMatch(Tracelet& t, const Operand& operand, PyTypeObject* type) {
  const Val match = t.pointerOf(operand);
  t.choose(equal(t.load(kBuiltinType, match), t.addressOf(type)));
  // Any other subject has to be asked for its buffer.
  t.exact(t.borrowed(t.nonNull(t.load(kMatchSubject, match))), Kind::Str);
}

}  // namespace

Expansion expandPlainCall(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  PyObject* callable = program().builtins().callableOf(builtin);
  bool isPlain = !t.saw(kSeenRaise);
  for (int n = 0; n < count; ++n) {
    isPlain = isPlain && isHarmless(builtin, n, kinds[n]);
  }
  if (!isPlain) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    const auto argument = [&](int n) {
      return n < count ? t.pointerOf(arguments[n]) : t.integer(0);
    };
    for (int n = 0; n < count; ++n) {
      kinds[n] == Kind::Other ? checkMatch(t, arguments[n], PyDescr_TYPE(callable))
                              : checkKind(t, arguments[n], kinds[n]);
    }
    const Val result = t.nonNull(t.call(
        Helper::CallPlainly, {t.addressOf(callable), argument(0), argument(1), argument(2)}));
    t.finish({builtin <= Builtin::StartsWith ? t.ofBool(equal(result, t.addressOf(Py_True)))
                                             : t.owned(result)});
  };
}

}  // namespace tierup::python
