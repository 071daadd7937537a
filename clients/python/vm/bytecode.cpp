#include "clients/python/vm/bytecode.h"

#include <algorithm>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include <internal/pycore_opcode_metadata.h>

namespace tierup::python {
namespace {

/// CPython's table counts the operands that an instruction only looks at, too.
int consumedBy(int opcode, int arg) {
  switch (opcode) {
      // clang-format off
    case COPY: case FOR_ITER: case GET_LEN: case MATCH_MAPPING: case MATCH_SEQUENCE:
    case MATCH_KEYS: case GET_ANEXT: case IMPORT_FROM: case WITH_EXCEPT_START:
      return 0;
    case SEND: case LIST_APPEND: case LIST_EXTEND: case SET_ADD: case SET_UPDATE: case DICT_MERGE:
    case DICT_UPDATE: case CHECK_EXC_MATCH: case RERAISE:
      return 1;
    // clang-format on
    case MAP_ADD:
      return 2;
    case SWAP:
      return arg;
    default:
      return _PyOpcode_num_popped(opcode, arg);
  }
}

int plainOpcode(int opcode) {
  switch (opcode) {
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

Instruction describe(int opcode, int arg, int unit, int start) {
  Instruction i{
      .arg = arg, .unit = unit, .start = start, .opcode = plainOpcode(baseOpcodeOf(opcode, arg))};
  i.consumed = consumedBy(opcode, arg);
  i.produced = i.consumed + _PyOpcode_num_pushed(opcode, arg) - _PyOpcode_num_popped(opcode, arg);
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

}  // namespace

std::span<const _Py_CODEUNIT> originalUnitsOf(PyCodeObject* code) {
  PyObject* bytes = withoutError(PyCode_GetCode(code));
  if (bytes == nullptr) {
    return {};
  }
  Py_DECREF(bytes);
  return {as<_Py_CODEUNIT>(PyBytes_AS_STRING(bytes)), Py_SIZE(bytes) / sizeof(_Py_CODEUNIT)};
}

GeneratorStart startOfGenerator(PyCodeObject* code) {
  _Py_CODEUNIT* next = _PyCode_CODE(code);
  while (next->op.code == MAKE_CELL || next->op.code == COPY_FREE_VARS ||
         next->op.code == EXTENDED_ARG) {
    ++next;
  }
  _Py_CODEUNIT* afterCells = next;
  if (next->op.code == RETURN_GENERATOR) {
    return {Preamble::None, afterCells, next + 1};
  }
  // No tool instruments these, but the interpreter specialises them.
  const auto take = [&](int opcode) {
    const bool isThere = unspecialised(*next) == opcode;
    next += isThere ? 1 + _PyOpcode_Caches[opcode] : 0;
    return isThere;
  };
  Preamble preamble = Preamble::Unknown;
  if (code->co_argcount == 1 && take(RESUME) && next->op.arg == 0 &&
      (take(LOAD_FAST) || take(LOAD_FAST_BORROW)) && next->op.arg == 0) {
    if (take(GET_ITER)) {
      preamble = Preamble::Iterates;
    } else if (take(GET_AITER)) {
      preamble = Preamble::IteratesAsynchronously;
    }
  }
  return {take(RETURN_GENERATOR) ? preamble : Preamble::Unknown, afterCells, next};
}

int unspecialised(_Py_CODEUNIT unit) { return _PyOpcode_Deopt[unit.op.code]; }

int opcodeOf(PyFrame* frame) {
  const int opcode = frame->instr_ptr->op.code;
  return _PyOpcode_Deopt[opcode != INSTRUMENTED_INSTRUCTION
                             ? opcode
                             : _PyFrame_GetCode(frame)->_co_monitoring->per_instruction_opcodes
                                   [frame->instr_ptr - _PyFrame_GetBytecode(frame)]];
}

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
  markBlindHandlers();
}

bool Bytecode::assigns(int local) const {
  return std::ranges::any_of(instructions_, [&](const Instruction& i) {
    switch (i.opcode) {
      case STORE_FAST:
      case DELETE_FAST:
      case STORE_DEREF:
      case DELETE_DEREF:
        return i.arg == local;
      case STORE_FAST_STORE_FAST:
        return i.arg >> 4 == local || (i.arg & 15) == local;
      case STORE_FAST_LOAD_FAST:
        return i.arg >> 4 == local;
      default:
        return false;
    }
  });
}

void Bytecode::decode(PyCodeObject* code) {
  const std::span<const _Py_CODEUNIT> units = originalUnitsOf(code);
  if (units.empty()) {
    throw std::bad_alloc();
  }
  for (int unit = 0; unit < std::ssize(units);) {
    const int start = unit;
    int arg = units[unit].op.arg;
    while (units[unit].op.code == EXTENDED_ARG) {
      arg = (arg << 8) | units[++unit].op.arg;
    }
    const int opcode = units[unit].op.code;
    instructions_.push_back(describe(opcode, arg, unit, start));
    unit += 1 + _PyOpcode_Caches[opcode];
  }
  instructions_.shrink_to_fit();
  pcs_.reserve(units.size() + 1);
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
    instructions_[target].isLeader = instructions_[target].isHandler = true;
  }
}

void Bytecode::findDepths() {
  std::vector<int> work;
  const auto reach = [&](int pc, int depth) {
    if (pc < size() && instructions_[pc].depth < 0) {
      instructions_[pc].depth = depth;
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

std::optional<BlindHandler> Bytecode::asBlind(const Handler& handler) const {
  static constexpr auto kStraight = std::to_array({NOP,
                                                   LOAD_FAST,
                                                   LOAD_FAST_BORROW,
                                                   LOAD_FAST_LOAD_FAST,
                                                   LOAD_FAST_BORROW_LOAD_FAST_BORROW,
                                                   LOAD_FAST_CHECK,
                                                   LOAD_CONST,
                                                   LOAD_COMMON_CONSTANT,
                                                   LOAD_SMALL_INT,
                                                   STORE_FAST,
                                                   STORE_FAST_LOAD_FAST,
                                                   STORE_FAST_STORE_FAST,
                                                   SWAP,
                                                   COPY,
                                                   BINARY_OP,
                                                   UNARY_NEGATIVE,
                                                   STORE_SUBSCR,
                                                   LOAD_ATTR,
                                                   STORE_ATTR,
                                                   LOAD_GLOBAL,
                                                   STORE_GLOBAL,
                                                   LOAD_DEREF,
                                                   STORE_DEREF,
                                                   BUILD_LIST,
                                                   BUILD_TUPLE,
                                                   BUILD_MAP});
  int pc = handler.pc;
  const auto take = [&](int opcode) {
    const bool isThere = instructions_[pc].opcode == opcode;
    pc += isThere ? 1 : 0;
    return isThere;
  };
  if (handler.pushesPosition || !take(PUSH_EXC_INFO)) {
    return std::nullopt;
  }
  int classes = 0;
  while (take(LOAD_GLOBAL)) {
    ++classes;
  }
  const bool isTested = (classes == 1 || (instructions_[pc].arg == classes && take(BUILD_TUPLE))) &&
                        take(CHECK_EXC_MATCH) && take(POP_JUMP_IF_FALSE) && take(NOP);
  if (classes > BlindHandler::kMostClasses || isTested != (classes != 0) || !take(POP_TOP)) {
    return std::nullopt;
  }
  const int body = pc;
  // A `try` within the body would have other ways out of it.
  const auto isInNoTry = [&](const Instruction& i) {
    return i.handler == instructions_[body - 1].handler || i.opcode == NOP;
  };
  while (!instructions_[pc].isLeader && isInNoTry(instructions_[pc]) &&
         std::ranges::find(kStraight, instructions_[pc].opcode) != kStraight.end()) {
    ++pc;
  }
  return instructions_[pc].opcode == POP_EXCEPT && !instructions_[pc].isLeader
             ? std::optional(BlindHandler{classes, body, pc})
             : std::nullopt;
}

void Bytecode::markBlindHandlers() {
  for (const Handler& handler : handlers_) {
    if (const std::optional<BlindHandler> blind = asBlind(handler)) {
      hasBlindHandler_ = true;
      for (int pc = blind->body; pc <= blind->last; ++pc) {
        instructions_[pc].isInBlindHandler = true;
      }
    }
  }
}

int Bytecode::previousExceptionAt(int pc) const {
  int each = pc;
  while (instructions_[each - 1].isInBlindHandler) {
    --each;
  }
  int position = instructions_[each].depth - 1;
  for (; each < pc; ++each) {
    // A `return` puts its value below.
    if (const Instruction& i = instructions_[each]; i.opcode == SWAP && i.base() == position) {
      position = i.depth - 1;
    }
  }
  return position;
}

bool Bytecode::isJoinedAfter(int pc) const {
  int user = pc + 1;
  while (!instructions_[user].isLeader && instructions_[user].opcode != COPY &&
         instructions_[user].base() > instructions_[pc].base() &&
         instructions_[user].fallsThrough) {
    ++user;
  }
  return instructions_[user].opcode == BUILD_STRING && instructions_[user].arg > 1 &&
         instructions_[user].base() <= instructions_[pc].base();
}

int Bytecode::localAssignedAfter(int pc) const {
  if (isFollowedBy(pc, STORE_FAST)) {
    return instructions_[pc + 1].arg;
  }
  return isFollowedBy(pc, STORE_FAST_LOAD_FAST) ? instructions_[pc + 1].arg >> 4 : -1;
}

std::pair<int, int> Bytecode::loopsAround(int pc) const {
  std::pair extent(pc, pc);
  for (int each = pc; each < size(); ++each) {
    if (const int target = instructions_[each].jump; target >= 0 && target <= pc) {
      extent = {std::min(extent.first, target), each};
    }
  }
  return extent;
}

}  // namespace tierup::python
