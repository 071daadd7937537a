#include "clients/python/bytecode.h"

#include <algorithm>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include <internal/pycore_opcode_metadata.h>

namespace tierup::python {
namespace {

constexpr int kMostReturnedItems = 8;

/// Nothing for an instruction that is left to CPython.
std::optional<int> consumedBy(int opcode, int arg) {
  switch (opcode) {
      // clang-format off
    case NOP: case RESUME: case JUMP_FORWARD: case PUSH_NULL: case COPY: case LOAD_CONST:
    case LOAD_SMALL_INT: case LOAD_COMMON_CONSTANT: case LOAD_FAST: case LOAD_FAST_CHECK:
    case LOAD_FAST_AND_CLEAR: case DELETE_FAST: case LOAD_DEREF: case MAKE_CELL:
    case COPY_FREE_VARS: case LOAD_GLOBAL: case LOAD_NAME: case FOR_ITER: case GET_LEN:
    case MATCH_MAPPING: case MATCH_SEQUENCE: case MATCH_KEYS: case GET_ANEXT: case IMPORT_FROM:
    case WITH_EXCEPT_START:
      return 0;
    case POP_TOP: case STORE_FAST: case STORE_DEREF: case STORE_GLOBAL: case STORE_NAME:
    case LOAD_ATTR: case DELETE_ATTR: case LOAD_SPECIAL: case TO_BOOL: case UNARY_NOT:
    case UNARY_NEGATIVE: case UNARY_INVERT: case POP_JUMP_IF_TRUE: case POP_JUMP_IF_FALSE:
    case POP_JUMP_IF_NONE: case POP_JUMP_IF_NOT_NONE: case GET_ITER: case GET_AWAITABLE:
    case GET_YIELD_FROM_ITER: case SEND: case YIELD_VALUE: case RETURN_VALUE: case LIST_APPEND:
    case LIST_EXTEND: case SET_ADD: case SET_UPDATE: case DICT_MERGE: case UNPACK_SEQUENCE:
    case UNPACK_EX: case FORMAT_SIMPLE: case CONVERT_VALUE: case MAKE_FUNCTION:
    case CALL_INTRINSIC_1: case PUSH_EXC_INFO: case POP_EXCEPT: case CHECK_EXC_MATCH: case RERAISE:
    case DICT_UPDATE:
      return 1;
    case BINARY_OP: case COMPARE_OP: case CONTAINS_OP: case IS_OP: case STORE_ATTR:
    case DELETE_SUBSCR: case MAP_ADD: case END_SEND: case FORMAT_WITH_SPEC: case IMPORT_NAME:
    case SET_FUNCTION_ATTRIBUTE:
      return 2;
    case STORE_SUBSCR: case BINARY_SLICE: case LOAD_SUPER_ATTR: case MATCH_CLASS:
      return 3;
    case STORE_SLICE: case CALL_FUNCTION_EX:
      return 4;
    case SWAP: case BUILD_TUPLE: case BUILD_LIST: case BUILD_SET: case BUILD_STRING:
    case BUILD_SLICE:
      return arg;
    // clang-format on
    case BUILD_MAP:
      return 2 * arg;
    case CALL:
      return arg + 2;
    case RAISE_VARARGS:
      return arg > 0 ? std::optional(arg) : std::nullopt;
    default:
      return std::nullopt;
  }
}

int plainOpcode(int opcode) {
  switch (opcode) {
    case LOAD_FAST_BORROW:
      return LOAD_FAST;
    case POP_ITER:
    case END_FOR:
      return POP_TOP;
    case NOT_TAKEN:
      return NOP;
    case JUMP_BACKWARD:
    case JUMP_BACKWARD_NO_INTERRUPT:
      return JUMP_FORWARD;
    default:
      return opcode;
  }
}

std::optional<std::pair<int, int>> halvesOf(int opcode) {
  switch (opcode) {
    case LOAD_FAST_LOAD_FAST:
      return std::pair(LOAD_FAST, LOAD_FAST);
    case LOAD_FAST_BORROW_LOAD_FAST_BORROW:
      return std::pair(LOAD_FAST_BORROW, LOAD_FAST_BORROW);
    case STORE_FAST_LOAD_FAST:
      return std::pair(STORE_FAST, LOAD_FAST);
    case STORE_FAST_STORE_FAST:
      return std::pair(STORE_FAST, STORE_FAST);
    default:
      return std::nullopt;
  }
}

Instruction describe(int opcode, int arg, int unit, int start) {
  Instruction i{.opcode = plainOpcode(opcode), .arg = arg, .unit = unit, .start = start};
  const std::optional<int> consumed = consumedBy(i.opcode, arg);
  i.isForeign = !consumed;
  i.consumed = consumed.value_or(_PyOpcode_num_popped(opcode, arg));
  i.produced = i.consumed + _PyOpcode_num_pushed(opcode, arg) - _PyOpcode_num_popped(opcode, arg);
  i.borrowed = opcode == LOAD_FAST_BORROW ? 1 : 0;
  i.fallsThrough = i.opcode != JUMP_FORWARD && opcode != RETURN_VALUE && opcode != RAISE_VARARGS &&
                   opcode != RERAISE;
  if (OPCODE_HAS_JUMP(opcode) && opcode != END_ASYNC_FOR) {
    const bool isBackward = opcode == JUMP_BACKWARD || opcode == JUMP_BACKWARD_NO_INTERRUPT;
    // A finished FOR_ITER skips the END_FOR that it names. Until it is resolved, this is a unit.
    i.jump = unit + 1 + _PyOpcode_Caches[opcode] + (isBackward ? -arg : arg) +
             (opcode == FOR_ITER ? 1 : 0);
  }
  return i;
}

/// Whether an instruction only computes with its operand at this position.
bool computesWith(const Instruction& i, int position) {
  switch (i.opcode) {
    case BINARY_OP:
      return i.arg != NB_SUBSCR || position == 1;
    case COMPARE_OP:
    case TO_BOOL:
    case UNARY_NEGATIVE:
    case UNARY_INVERT:
    case BINARY_SLICE:
      return true;
    default:
      return i.opcode == STORE_SUBSCR && position == 2;
  }
}

}  // namespace

Bytecode::Bytecode(PyCodeObject* code) {
  decode(code);
  for (int pc = 0; pc < size(); ++pc) {
    Instruction& i = instructions_[pc];
    if (i.jump >= 0) {
      i.jump = pcAt(i.jump);
      instructions_[i.jump].isLeader = true;
      instructions_[i.jump].isLoopHeader |= i.jump <= pc;
    }
    if (i.opcode == YIELD_VALUE || i.opcode == RETURN_GENERATOR) {
      instructions_[pc + 1].isLeader = instructions_[pc + 1].isResumption = true;
    }
  }
  readHandlers(code);
  findDepths();
  followValues(code);
  // A generator's locals are boxed at each yield, and its results never go straight to a caller.
  if ((code->co_flags & kGeneratorFlags) != 0) {
    isNumeric_.assign(isNumeric_.size(), false);
    returnedItems_ = 0;
  }
  findFixedLocals(code);
  findPacking(code);
}

void Bytecode::decode(PyCodeObject* code) {
  PyObject* bytes = PyCode_GetCode(code);
  if (bytes == nullptr) {
    PyErr_Clear();
    throw std::bad_alloc();
  }
  // The code object keeps it.
  Py_DECREF(bytes);
  const std::span units(as<_Py_CODEUNIT>(PyBytes_AS_STRING(bytes)), PyBytes_GET_SIZE(bytes) / 2);
  for (int unit = 0; unit < std::ssize(units);) {
    const int start = unit;
    int arg = units[unit].op.arg;
    while (units[unit].op.code == EXTENDED_ARG) {
      arg = (arg << 8) | units[++unit].op.arg;
    }
    const int opcode = units[unit].op.code;
    if (const auto halves = halvesOf(opcode)) {
      instructions_.push_back(describe(halves->first, arg >> 4, unit, start));
      instructions_.push_back(describe(halves->second, arg & 15, unit, -1));
    } else if (opcode == CALL_KW && instructions_.back().opcode == LOAD_CONST) {
      const Instruction names = instructions_.back();
      instructions_.back() = describe(CALL, arg, unit, names.start);
      instructions_.back().keywords = names.arg;
    } else {
      instructions_.push_back(describe(opcode, arg, unit, start));
    }
    unit += 1 + _PyOpcode_Caches[opcode];
  }
  for (int pc = 0; pc < size(); ++pc) {
    pcs_.resize(instructions_[pc].unit + 1, pc);
  }
  pcs_.resize(units.size() + 1, size());
  firstPc_ = pcAt(code->_co_firsttraceable);
}

void Bytecode::readHandlers(PyCodeObject* code) {
  auto* next = as<unsigned char>(PyBytes_AS_STRING(code->co_exceptiontable));
  const unsigned char* end = next + PyBytes_GET_SIZE(code->co_exceptiontable);
  const auto read = [&] {
    int number = 0;
    next = parse_varint(next, &number);
    return number;
  };
  while (next < end) {
    const int first = read();
    const int last = first + read();
    const int target = pcAt(read());
    const int depthAndFlag = read();
    for (int pc = pcAt(first); pc < pcAt(last); ++pc) {
      instructions_[pc].handler = static_cast<int>(handlers_.size());
    }
    handlers_.push_back({target, depthAndFlag >> 1, (depthAndFlag & 1) != 0});
    instructions_[target].isLeader = true;
  }
}

void Bytecode::findDepths() {
  std::vector<int> work;
  const auto reach = [&](int pc, int depth) {
    if (pc < size() && std::exchange(instructions_[pc].depth, depth) < 0) {
      work.push_back(pc);
    }
  };
  reach(0, 0);
  for (const Handler& handler : handlers_) {
    reach(handler.pc, handler.depth + (handler.pushesPosition ? 2 : 1));
  }
  while (!work.empty()) {
    const int pc = work.back();
    work.pop_back();
    Instruction& i = instructions_[pc];
    if (i.fallsThrough) {
      reach(pc + 1, i.base() + i.produced);
    }
    if (i.jump >= 0) {
      i.depthAfterJump = i.base() + (i.opcode == FOR_ITER ? 0 : i.produced);
      reach(i.jump, i.depthAfterJump);
    }
  }
}

// Within straight-line code, finds which instruction made each operand.
void Bytecode::followValues(PyCodeObject* code) {
  std::vector<bool> escapes(code->co_nlocalsplus);
  std::vector<bool> isComputed(code->co_nlocalsplus);
  std::vector<bool> isCleared(code->co_nlocalsplus);
  std::vector<const Instruction*> makers;
  const auto use = [&](const Instruction* maker, bool isArithmetic) {
    if (maker != nullptr && !isArithmetic &&
        (maker->opcode == LOAD_FAST || maker->opcode == LOAD_FAST_CHECK)) {
      escapes[maker->arg] = true;
    }
  };
  const auto forgetAll = [&] {
    for (const Instruction*& maker : makers) {
      use(std::exchange(maker, nullptr), false);
    }
  };
  std::optional<int> items;
  for (Instruction& i : instructions_) {
    if (i.depth < 0) {
      continue;
    }
    makers.resize(i.depth);
    for (int position = 0; position < i.consumed; ++position) {
      const Instruction* maker = makers[i.base() + position];
      use(maker, computesWith(i, position));
      const int fromTop = i.consumed - 1 - position;
      if (i.opcode == CALL && maker != nullptr && maker->opcode == LOAD_FAST && fromTop < 32) {
        i.borrowed |= maker->borrowed << fromTop;
      }
    }
    const Instruction* top = i.depth > 0 ? makers.back() : nullptr;
    if (i.opcode == LOAD_FAST_AND_CLEAR) {
      isCleared[i.arg] = true;
    }
    i.mayRestore = i.opcode == STORE_FAST && isCleared[i.arg] &&
                   (top == nullptr || top->opcode == SWAP) && (&i - 1)->opcode != FOR_ITER;
    if (i.opcode == STORE_FAST && top != nullptr && top->opcode == BINARY_OP) {
      isComputed[i.arg] = isComputed[i.arg] || top->arg != NB_SUBSCR;
    } else if (i.opcode == RETURN_VALUE) {
      const int count = top == &i - 1 && top->opcode == BUILD_TUPLE ? top->arg : 0;
      items = items.value_or(count) == count && count <= kMostReturnedItems ? count : 0;
    }
    makers.resize(i.base());
    makers.resize(i.base() + i.produced, &i);
    const bool endsLine = i.jump >= 0 || !i.fallsThrough || (&i + 1)->isLeader;
    if (endsLine || i.opcode == COPY) {
      forgetAll();
    }
  }
  for (int local = 0; local < code->co_nlocalsplus; ++local) {
    const bool isPlain =
        (_PyLocals_GetKind(code->co_localspluskinds, local) & (CO_FAST_CELL | CO_FAST_FREE)) == 0;
    isNumeric_.push_back(isPlain && (isComputed[local] || !escapes[local]));
  }
  returnedItems_ = items.value_or(0);
}

void Bytecode::findPacking(const PyCodeObject* code) {
  const int items = code->co_argcount - 1;
  std::vector<std::pair<int, int>> expected{{RESUME, 0}, {LOAD_GLOBAL, 1}};
  for (int local = 0; local <= items; ++local) {
    expected.emplace_back(LOAD_FAST, local);
  }
  expected.insert(expected.end(), {{BUILD_TUPLE, items}, {CALL, 2}, {RETURN_VALUE, 0}});
  const auto spelling = [](const Instruction& i) {
    return std::pair(i.keywords < 0 ? i.opcode : CALL_KW, i.arg);
  };
  if (code->co_nlocalsplus == code->co_argcount &&
      std::ranges::equal(instructions_, expected, {}, spelling)) {
    packedItems_ = items;
  }
}

void Bytecode::findFixedLocals(const PyCodeObject* code) {
  isFixed_.assign(code->co_nlocalsplus, true);
  for (const Instruction& i : std::span(instructions_).subspan(firstPc_)) {
    if (i.opcode == STORE_FAST || i.opcode == DELETE_FAST || i.opcode == LOAD_FAST_AND_CLEAR ||
        i.opcode == MAKE_CELL) {
      isFixed_[i.arg] = false;
    }
  }
}

int Bytecode::depthAt(Place place) const {
  const Instruction& i = instructions_[place.pc];
  if (place.isInCall()) {
    return i.base() + place.kept() + (place.stage >= Place::kReturned ? 1 : 0);
  }
  if (place.stage == Place::kAnswered) {
    return i.depth + 1;
  }
  if (place.stage == Place::kDone) {
    return i.base() + i.produced;
  }
  return place.stage == Place::kJumped ? i.depthAfterJump : i.depth;
}

}  // namespace tierup::python
