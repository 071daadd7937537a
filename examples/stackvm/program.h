// The bytecode, and the assembler that makes it.
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

#include "value.h"

enum class Op : uint8_t {
  Constant,  // -> value
  Load,      // -> local
  Store,     // value ->
  Add,       // a b -> a + b. A result that does not fit in 32 bits becomes a double
  Sub,
  Mul,
  Div,    // a b -> a / b, a double
  Mod,    // a b -> a modulo b, for integers and a positive b
  Sqrt,   // a -> its root
  Less,   // a b -> a < b, for numbers
  Equal,  // a b -> a == b, for numbers
  Jump,
  Unless,    // boolean -> ; jumps if it is false
  NewArray,  // size -> an array of nils
  Get,       // array index -> item
  Put,       // array index item ->
  Print,     // value ->
  Halt,
};

struct Instruction {
  Op op;
  uint8_t pops = 0;
  /// Of the operand stack before the instruction.
  uint16_t depth = 0;
  /// A local, or a jump's target.
  uint32_t operand = 0;
  Value constant;
};

struct Program {
  std::string name;
  std::vector<Instruction> code;
  uint32_t locals = 0;
  /// The locals, then the deepest operand stack.
  uint32_t slots = 0;
};

/// The text is words: a number, `nil`, `true` or `false`; `x` and `=x` to load and store a local;
/// `label:`, `jump label` and `unless label`; `+ - * / % < == sqrt array get put print`; and `#`
/// to start a comment. The operand stack is empty at a label and after a jump. Throws on an error.
Program assemble(const std::string& name, std::istream& text);
