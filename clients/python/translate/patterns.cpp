// The tests of `match`. What a pattern takes out goes into a tuple, which is then never made.
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

void giveNoneIf(Tracelet& t, Val condition) {
  t.leaveIf(condition, Likelihood::Unknown, [&] { t.finish({t.constant(Py_None)}); });
}

/// The attributes that a class pattern takes, with null for the subject itself. Nothing if it is an
/// error.
std::optional<std::vector<PyObject*>> attributesOf(PyTypeObject* type, int positional,
                                                   PyObject* named) {
  std::vector<PyObject*> names;
  PyObject* listed = positional != 0 ? _PyType_Lookup(type, &_Py_ID(__match_args__)) : nullptr;
  if (listed != nullptr && PyTuple_CheckExact(listed) && Py_SIZE(listed) >= positional) {
    names.assign(itemsOf(listed).begin(), itemsOf(listed).begin() + positional);
  } else if (listed == nullptr && positional == 1 &&
             (type->tp_flags & _Py_TPFLAGS_MATCH_SELF) != 0) {
    names.push_back(nullptr);
  } else if (positional != 0) {
    return std::nullopt;
  }
  std::ranges::copy(itemsOf(named), std::back_inserter(names));
  const bool arePlain = std::ranges::all_of(names, [&](PyObject* name) {
    return name == nullptr || (PyUnicode_CheckExact(name) && PyUnicode_CHECK_INTERNED(name) != 0 &&
                               std::ranges::count(names, name) == 1);
  });
  return arePlain && std::ssize(names) <= kMostParameters ? std::optional(names) : std::nullopt;
}

Plan planClassPattern(Tracelet& t) {
  auto* type = as<PyTypeObject>(t.operand(1).constant);
  PyObject* named = t.operand(2).constant;
  if (type == nullptr || named == nullptr || !PyType_Check(type) ||
      Py_TYPE(type)->tp_getattro != PyType_Type.tp_getattro ||
      _PyType_Lookup(Py_TYPE(type), &_Py_ID(__match_args__)) != nullptr) {
    return nullptr;
  }
  const auto names = attributesOf(type, t.i().arg, named);
  if (!names) {
    return nullptr;
  }
  return [=, &t] {
    const Val subject = t.pointerOf(t.operand(0));
    t.checkClass(t.operand(1), type);
    const Val own = t.load(kObjectType, subject);
    t.when(!equal(own, t.addressOf(type)), Likelihood::Unknown, [&] {
      const Val answer = t.call(Helper::IsInstance, {own, t.addressOf(type)});
      t.check(!less(answer, 0));
      giveNoneIf(t, equal(answer, 0));
    });
    Operands parts;
    for (PyObject* name : *names) {
      const Val part = name != nullptr ? t.call(Helper::PeekAttribute,
                                                {subject, t.addressOf(name), t.integer(0)})
                                       : subject;
      t.check(less(t.integer(0), part));
      parts.push_back(t.borrowed(part));
    }
    t.finish({buildTuple(t, parts)});
  };
}

Plan planKeysPattern(Tracelet& t) {
  // The compiler refuses a literal key that comes twice.
  PyObject* keys = t.operand(-1).constant;
  if (keys == nullptr || Py_SIZE(keys) > kMostParameters) {
    return nullptr;
  }
  return [=, &t] {
    const Val dict = t.exact(t.operand(-2), Kind::Dict);
    Operands values;
    for (PyObject* key : itemsOf(keys)) {
      const Kind kind = kindOf(key) == Kind::Str ? Kind::Str : Kind::Other;
      const Val value = findKey(t, dict, t.borrowed(t.constantPointer(key)), kind);
      giveNoneIf(t, equal(value, 0));
      values.push_back(t.borrowed(value));
    }
    t.finish({buildTuple(t, values)});
  };
}

}  // namespace

void translatePattern(Tracelet& t) {
  if (t.i().opcode == MATCH_CLASS) {
    return translateBy(t, planClassPattern(t));
  }
  const auto plan = [&](Signature kinds) -> Plan {
    const Kind kind = kinds[0];
    if (t.i().opcode == MATCH_KEYS) {
      return kind == Kind::Dict ? planKeysPattern(t) : nullptr;
    }
    if (!hasLength(kind)) {
      return nullptr;
    }
    return [=, &t] { t.finish({t.newInt(lengthOf(t, t.exact(t.operand(-1), kind), kind))}); };
  };
  Cases(t).addSignatures(plan).emit();
}

}  // namespace tierup::python
