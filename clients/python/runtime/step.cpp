#include "clients/python/runtime/step.h"

#include <algorithm>

#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/inert.h"

namespace tierup::python {
namespace {

bool branch(Step& step, bool jumps) {
  step.hasJumped = jumps;
  return step.give({});
}

bool setFunctionAttribute(Step& step) {
  PyObject* function = step[1];
  PyObject* value = step.take(0).object();
  *as<PyObject*>(as<char>(function) + _Py_FunctionAttributeOffsets[step.i.arg]) = value;
  if (step.i.arg == MAKE_FUNCTION_ANNOTATE && PyFunction_Check(value)) {
    PyObject* name =
        PyUnicode_FromFormat("%U.__annotate__", as<PyFunctionObject>(function)->func_qualname);
    if (name == nullptr) {
      return false;
    }
    releaseQuietly(std::exchange(as<PyFunctionObject>(value)->func_qualname, name));
  }
  return step.give({step.take(1)});
}

bool format(Step& step) {
  if (step.i.opcode == FORMAT_SIMPLE && step.operands[0].type() == &PyUnicode_Type) {
    return true;
  }
  if (const int64_t number = intOf(step.operands[0]);
      step.i.opcode == FORMAT_SIMPLE && number != kNoInt) {
    return step.giveNew(decimalOf(number));
  }
  return step.goOutside() &&
         step.give(PyObject_Format(step[0], step.i.opcode == FORMAT_SIMPLE ? nullptr : step[1]));
}

/// The instructions that are one call of CPython.
bool delegate(Step& step) {
  PyThreadState* thread = step.thread;
  const int arg = step.i.arg;
  if ((step.i.consumed == 0 && !step.boxOperand(-1)) || !step.goOutside()) {
    return false;
  }
  switch (step.i.opcode) {
    case UNARY_NEGATIVE:
      return step.give(PyNumber_Negative(step[0]));
    case UNARY_INVERT:
      return step.give(PyNumber_Invert(step[0]));
    case DELETE_SUBSCR:
      return step.giveNothing(PyObject_DelItem(step[0], step[1]));
    case DELETE_ATTR:
      return step.giveNothing(PyObject_DelAttr(step[0], step.name(arg)));
    case CONVERT_VALUE:
      return step.give(_PyEval_ConversionFuncs[arg](step[0]));
    case CALL_INTRINSIC_1:
      return step.give(_PyIntrinsics_UnaryFunctions[arg].func(thread, step[0]));
    case GET_AWAITABLE:
      return step.give(_PyEval_GetAwaitable(step[0], arg));
    case GET_ANEXT:
      return step.give(_PyEval_GetANext(step[-1]));
    case IMPORT_NAME:
      return step.give(
          _PyEval_ImportName(thread, step.frame->shown, step.name(arg), step[1], step[0]));
    default:
      return step.give(_PyEval_ImportFrom(thread, step[-1], step.name(arg)));
  }
}

}  // namespace

bool Step::boxOperand(int n) const {
  if (operands[n].isUnboxed()) {
    PyObject* object = box(operands[n]);
    if (object == nullptr) {
      return PyErr_NoMemory() != nullptr;
    }
    operands[n] = Value::of(object);
  }
  return true;
}

bool Step::boxOperands() const {
  for (int n = 0; n < i.consumed; ++n) {
    if (operands[n].isUnboxed() && !boxOperand(n)) {
      return false;
    }
  }
  return true;
}

bool Step::goOutside() {
  seen |= kSeenOutside;
  publish(thread, frame);
  return boxOperands();
}

bool Step::complete(Place place) {
  if (place.stage == Place::kAnswered) {
    return settle(give({operands[i.consumed]}));
  }
  const int kept = place.kept();
  std::fill(operands + kept + 1, operands + std::max(kept + 1, i.consumed), Value());
  if (i.resumesAbove(kept)) {
    return settle(completeResumption(*this));
  }
  if (kept > 0) {
    return settle(i.opcode == CALL ? completeConstruction(*this) : completeOperation(*this));
  }
  return settle(i.produced > 0 || give({}));
}

bool Step::settle(bool hasSucceeded) {
  if (!hasSucceeded) {
    give({});
    seen |= kSeenRaise;
    frame->trap = 1;
  }
  if ((seen & kSeenOutside) != 0) {
    recheck(thread, frame);
  }
  if (hasSetAside()) {
    seen |= kSeenFinalizer;
    runFinalizers(thread, frame);
  }
  return hasSucceeded;
}

bool Step::dispatch() {
  switch (i.opcode) {
    case NOP:
    case RESUME:
      return true;
    case POP_TOP:
      return give({});
    case PUSH_NULL:
      return give({Value()});
    case COPY:
      return give({operands[-i.arg].retained()});
    case SWAP:
      std::swap(operands[0], operands[i.arg - 1]);
      return true;
    case END_SEND:
      return give({take(1)});
    case LOAD_CONST:
      return give(Py_NewRef(PyTuple_GET_ITEM(function.code->co_consts, i.arg)));
    case LOAD_SMALL_INT:
      return give({Value::ofInt(i.arg)});
    case LOAD_COMMON_CONSTANT:
      return give(Py_NewRef(interpreter->common_consts[i.arg]));
    case JUMP_FORWARD:
      return branch(*this, true);
    case POP_JUMP_IF_TRUE:
    case POP_JUMP_IF_FALSE:
      return branch(*this, operands[0].is(Py_True) == (i.opcode == POP_JUMP_IF_TRUE));
    case POP_JUMP_IF_NONE:
    case POP_JUMP_IF_NOT_NONE:
      return branch(*this, operands[0].is(Py_None) == (i.opcode == POP_JUMP_IF_NONE));
    case UNARY_NOT:
      return give({Value::ofBool(operands[0].is(Py_False))});
    case MAKE_FUNCTION:
      return giveNew(newFunction((*this)[0], function.globals, nullptr));
    case SET_FUNCTION_ATTRIBUTE:
      return setFunctionAttribute(*this);
    case CALL_INTRINSIC_1:
      return i.arg == INTRINSIC_LIST_TO_TUPLE ? giveNew(tupleOf((*this)[0])) : delegate(*this);
    case FORMAT_SIMPLE:
    case FORMAT_WITH_SPEC:
      return format(*this);
      // clang-format off
    case LOAD_FAST: case LOAD_FAST_CHECK: case LOAD_FAST_AND_CLEAR: case STORE_FAST:
    case DELETE_FAST: case LOAD_DEREF: case STORE_DEREF: case MAKE_CELL: case COPY_FREE_VARS:
    case LOAD_GLOBAL: case LOAD_NAME: case STORE_GLOBAL: case STORE_NAME:
      return accessVariable(*this);
    case LOAD_ATTR: return loadAttribute(*this);
    case STORE_ATTR: return storeAttribute(*this);
    case LOAD_SUPER_ATTR: return loadSuperAttribute(*this);
    case LOAD_SPECIAL: return loadSpecial(*this);
    case BINARY_OP: return binaryOperation(*this);
    case COMPARE_OP: case CONTAINS_OP: case IS_OP: return compare(*this);
    case STORE_SUBSCR: return storeSubscript(*this);
    case BINARY_SLICE: case STORE_SLICE: return accessSlice(*this);
    case TO_BOOL: return testTruth(*this);
    case BUILD_TUPLE: case BUILD_LIST: case BUILD_SET: case BUILD_MAP: case BUILD_STRING:
    case BUILD_SLICE:
      return build(*this);
    case LIST_APPEND: case LIST_EXTEND: case SET_ADD: case SET_UPDATE: case MAP_ADD:
    case DICT_MERGE: case DICT_UPDATE:
      return extend(*this);
    case UNPACK_SEQUENCE: case UNPACK_EX: return unpack(*this);
    case GET_ITER: case GET_YIELD_FROM_ITER: return getIterator(*this);
    case FOR_ITER: return iterate(*this);
    case GET_LEN: case MATCH_MAPPING: case MATCH_SEQUENCE: case MATCH_KEYS: case MATCH_CLASS:
      return match(*this);
    case CALL: return call(*this);
    case CALL_FUNCTION_EX: return callWithSequence(*this);
    case RAISE_VARARGS: case PUSH_EXC_INFO: case POP_EXCEPT: case CHECK_EXC_MATCH:
    case WITH_EXCEPT_START:
      return handleException(*this);
    case SEND: return send(*this);
    // clang-format on
    default:
      return delegate(*this);
  }
}

}  // namespace tierup::python
