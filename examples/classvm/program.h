// Bytecode. A frame has only an operand stack: the callee or `this`, then arguments and variables.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "value.h"

/// Each pops the operands that are named here, and all before `SetField` push a result.
enum class Op : uint8_t {
  Constant,
  GetLocal,   // `index` is the slot
  GetGlobal,  // `index` is the name
  GetCapture,
  GetCell,     // cell
  NewCell,     // value
  NewClosure,  // cells...
  NewClass,    // methods...
  Add,         // left, right
  Subtract,
  Multiply,
  Divide,
  Less,
  Greater,
  Equal,
  Not,       // value
  Call,      // closure or class, arguments...
  Invoke,    // instance, arguments...
  GetField,  // instance
  SetField,  // instance, value
  SetCell,   // value, cell
  Pop,       // value
  SetLocal,
  DefineGlobal,
  SetGlobal,
  Print,
  Return,
  JumpUnless,  // condition; `index` is the target
  Jump,        // none
  Loop,        // a jump backwards
};

constexpr bool hasResult(Op op) { return op < Op::SetField; }

struct Instruction {
  Op op{};
  uint8_t pops = 0;
  /// The height of the stack before it.
  uint8_t depth = 0;
  int index = 0;
  int line = 0;
  Value constant = kNil;
};

inline constexpr int kMaxDepth = 250;
inline constexpr int kMaxNames = 1024;

struct Function : Object {
  std::string name;
  int arity = 0;
  std::vector<Instruction> code;
#ifdef WITH_JIT
  struct tierup_function* handle = nullptr;
  int64_t (*entry)(void* vm, void* frame, void* slots) = nullptr;
  uint32_t entrySymbol = 0, codeSymbol = 0;
#endif
};

struct Layout : Object {
  static constexpr int kAbsent = -1;

  std::string name;
  int fieldCount = 0;
  /// Positions, by name.
  std::vector<int> fields = std::vector(kMaxNames, kAbsent);
  std::vector<int> methods = std::vector(kMaxNames, kAbsent);
};

struct Program {
  /// The first is the file itself.
  std::deque<Function> functions;
  std::deque<Layout> layouts;
  std::vector<std::string> names;
};

inline Function& functionOf(const Object* closure) {
  return *static_cast<Function*>(closure->maker);
}
inline Layout& layoutOf(const Object* aClass) { return *static_cast<Layout*>(aClass->maker); }

/// Throws std::runtime_error.
Program compile(const std::string& source);
