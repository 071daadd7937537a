// The executor's arithmetic, comparisons and subscripts.
#include <array>
#include <string_view>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

/// Null unless it is an int within a list's or a tuple's bounds.
PyObject** itemAt(PyObject* sequence, const Value& index) {
  int64_t position = intOf(index);
  position += position < 0 && position != kNoInt ? Py_SIZE(sequence) : 0;
  return position >= 0 && position < Py_SIZE(sequence) ? PySequence_Fast_ITEMS(sequence) + position
                                                       : nullptr;
}

/// Borrowed; null if it takes more than a look.
PyObject* subscriptQuietly(const Value& container, const Value& key) {
  const PyTypeObject* type = container.type();
  if (type == &PyList_Type || type == &PyTuple_Type) {
    PyObject** item = itemAt(container.object(), key);
    return item != nullptr ? *item : nullptr;
  }
  // `defaultdict` and `Counter` differ only for a key that is missing.
  const bool isDict = type->tp_as_mapping != nullptr &&
                      type->tp_as_mapping->mp_subscript == PyDict_Type.tp_as_mapping->mp_subscript;
  const auto get = isDefaultDict(type) ? dictGetOrAdd : dictGet;
  const int64_t found = isDict ? get(container.object(), key.bits, key.tag()) : kCannot;
  return found != kCannot ? reinterpret_cast<PyObject*>(found) : nullptr;
}

/// `s += t` grows a string in place if only the local that is about to be assigned has it.
bool append(Step& step) {
  const Instruction& next = *(&step.i + 1);
  Value* target = next.opcode == STORE_FAST ? step.frame->locals() + next.arg : nullptr;
  if (target != nullptr && target->is(step[0])) {
    step.seen |= kSeenGrowth;
    Py_DECREF(std::exchange(*target, Value()).object());
  }
  PyObject* string = step.take(0).object();
  PyUnicode_Append(&string, step[1]);
  return step.give(string);
}

bool giveComparison(Step& step, PyObject* result) {
  constexpr int kWantsBool = 16;
  if (result == nullptr || (step.i.arg & kWantsBool) == 0) {
    return step.give(result);
  }
  releaseQuietly(step.take(1));
  releaseQuietly(step.take(0));
  if (hasSetAside()) {
    freeSetAside();
  }
  const int truth = PyObject_IsTrue(result);
  Py_DECREF(result);
  return step.giveTruth(truth);
}

/// The rest of a comparison whose left side has declined.
PyObject* compareReflected(PyObject* left, PyObject* right, int relation) {
  static constexpr std::array kSigns{"<", "<=", "==", "!=", ">", ">="};
  PyObject* result = Py_TYPE(right)->tp_richcompare(right, left, _Py_SwappedOp[relation]);
  if (result != Py_NotImplemented) {
    return result;
  }
  if (relation == Py_EQ || relation == Py_NE) {
    return PyBool_FromLong(static_cast<long>((left == right) == (relation == Py_EQ)));
  }
  return PyErr_Format(PyExc_TypeError,
                      "'%s' not supported between instances of '%.100s' and '%.100s'",
                      kSigns[relation], Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
}

}  // namespace

bool isIdentical(int64_t left, int64_t leftTag, int64_t right, int64_t rightTag) {
  const Value x(left, leftTag);
  const Value y(right, rightTag);
  if (x.leaf == y.leaf || x.type() != y.type()) {
    return x.leaf == y.leaf && x.bits == y.bits;
  }
  return x.type() == &PyLong_Type
             ? intOf(x) == intOf(y)
             : std::bit_cast<int64_t>(floatOf(x)) == std::bit_cast<int64_t>(floatOf(y));
}

bool binaryOperation(Step& step) {
  const Value* operands = step.operands;
  if (step.i.arg == NB_SUBSCR) {
    if (PyObject* item = subscriptQuietly(operands[0], operands[1])) {
      return step.give(Py_NewRef(item));
    }
  } else if ((step.i.arg == NB_ADD || step.i.arg == NB_INPLACE_ADD) &&
             operands[0].type() == &PyUnicode_Type && operands[1].type() == &PyUnicode_Type) {
    return append(step);
  }
  return step.goOutside() && step.give(_PyEval_BinaryOps[step.i.arg](step[0], step[1]));
}

bool completeOperation(Step& step) {
  static constexpr std::array kSigns{"+", "&",  "//", "<<", "@", "*", "%",
                                     "|", "**", ">>", "-",  "/", "^"};
  const Value result = step.take(2);
  const bool isComparison = step.i.opcode == COMPARE_OP;
  if (!result.is(Py_NotImplemented) && (!isComparison || result.type() == &PyBool_Type)) {
    return step.give({result});
  }
  if (!step.goOutside()) {
    releaseQuietly(result);
    return false;
  }
  if (isComparison) {
    return giveComparison(step, result.is(Py_NotImplemented)
                                    ? compareReflected(step[0], step[1], step.i.arg >> 5)
                                    : box(result));
  }
  const bool isInPlace = step.i.arg >= NB_INPLACE_ADD;
  PyErr_Format(PyExc_TypeError, "unsupported operand type(s) for %s%s: '%.100s' and '%.100s'",
               kSigns[step.i.arg % kSigns.size()], isInPlace ? "=" : "", Py_TYPE(step[0])->tp_name,
               Py_TYPE(step[1])->tp_name);
  return false;
}

bool compare(Step& step) {
  const Value left = step.operands[0];
  const Value right = step.operands[1];
  const int arg = step.i.arg;
  if (step.i.opcode == IS_OP) {
    return step.giveTruth(
        arg ^ static_cast<int>(isIdentical(left.bits, left.tag(), right.bits, right.tag())));
  }
  if (step.i.opcode == CONTAINS_OP) {
    int64_t answer = right.isObject() ? contains(step[1], left.bits, left.tag()) : kCannot;
    if (answer == kCannot && step.goOutside()) {
      answer = PySequence_Contains(step[1], step[0]);
    }
    return step.giveTruth(answer < 0 ? answer : answer ^ arg);
  }
  const int relation = arg >> 5;
  int64_t answer = kCannot;
  if (relation == Py_EQ || relation == Py_NE) {
    answer = plainEquals(left.bits, left.tag(), right.bits, right.tag());
  } else if ((relation == Py_LT || relation == Py_GT) && left.isObject() && right.isObject()) {
    answer = relation == Py_LT ? plainLess(step[0], step[1]) : plainLess(step[1], step[0]);
  }
  if (answer != kCannot) {
    return step.giveTruth(answer ^ (relation == Py_NE ? 1 : 0));
  }
  return step.goOutside() && giveComparison(step, PyObject_RichCompare(step[0], step[1], relation));
}

bool storeSubscript(Step& step) {
  const Value* operands = step.operands;
  const PyTypeObject* type = operands[1].type();
  int64_t old = kCannot;
  if (type->tp_as_mapping != nullptr &&
      type->tp_as_mapping->mp_ass_subscript == PyDict_Type.tp_as_mapping->mp_ass_subscript) {
    old =
        dictSet(step[1], operands[2].bits, operands[2].tag(), operands[0].bits, operands[0].tag());
  } else if (PyObject** item = type == &PyList_Type ? itemAt(step[1], operands[2]) : nullptr) {
    if (!step.boxOperand(0)) {
      return false;
    }
    old = reinterpret_cast<int64_t>(std::exchange(*item, step[0]));
  }
  if (old == kCannot) {
    return step.goOutside() && step.giveNothing(PyObject_SetItem(step[1], step[2], step[0]));
  }
  step.operands[0] = Value();
  if (type == &PyList_Type) {
    releaseQuietly(step.take(1));
  }
  releaseQuietly(Value::ofOrNull(reinterpret_cast<PyObject*>(old)));
  return step.give({});
}

bool accessSlice(Step& step) {
  const auto isBound = [](const Value& bound) {
    return bound.is(Py_None) || intOf(bound) != kNoInt;
  };
  const Value* operands = step.operands;
  if (step.i.opcode == BINARY_SLICE && isSliceable(kindOf(operands[0])) && isBound(operands[1]) &&
      isBound(operands[2])) {
    return step.giveNew(sliceOf(step[0], intOf(operands[1]), intOf(operands[2])));
  }
  const int container = step.i.opcode == STORE_SLICE ? 1 : 0;
  PyObject* slice =
      step.goOutside() ? PySlice_New(step[container + 1], step[container + 2], nullptr) : nullptr;
  if (slice == nullptr) {
    return false;
  }
  const bool isDone = container == 0 ? step.give(PyObject_GetItem(step[0], slice))
                                     : step.giveNothing(PyObject_SetItem(step[1], slice, step[0]));
  releaseQuietly(slice);
  return isDone;
}

bool testTruth(Step& step) {
  const bool isQuiet = !hasTruthHandler(step.operands[0].type()) ||
                       isDeque(step.operands[0].type()) || kindOf(step.operands[0]) != Kind::Other;
  return (isQuiet ? step.boxOperands() : step.goOutside()) &&
         step.giveTruth(PyObject_IsTrue(step[0]));
}

}  // namespace tierup::python
