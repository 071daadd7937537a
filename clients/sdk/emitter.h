// Micro-ops as C++ expressions: a thin layer over tierup_emit.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "clients/sdk/tierup.h"
#include "proto/ops.h"

namespace tierup::sdk {

class Emitter;

/// The result of an op.
struct Val {
  Emitter* emitter = nullptr;
  uint32_t index = 0;
};

enum class Label : uint32_t {};
enum class Likelihood : int8_t { Rare = -1, Unknown = 0, Usual = 1 };

/// A place in an object: how wide it is, its memory class and its offset.
struct Field {
  Width width;
  uint32_t memoryClass;
  int64_t offset = 0;
};

constexpr Field shifted(Field field, int64_t bytes) {
  return {field.width, field.memoryClass, field.offset + bytes};
}

/// A body's mutable temporary, for results that local branches merge.
struct Variable {
  uint32_t number;
  Rep rep;
};

class Emitter {
 public:
  explicit Emitter(tierup_body* body) : body_(body) {}

  Val emit(Opcode opcode, std::initializer_list<int64_t> immediates,
           std::span<const Val> operands) {
    std::array<uint32_t, kMaxOperands> indices;  // NOLINT(*-member-init)
    for (size_t i = 0; i < operands.size(); ++i) {
      indices.at(i) = operands[i].index;
    }
    // GCC warns of a pointer to an array that nothing was written to.
    const uint32_t* first = operands.empty() ? nullptr : indices.data();
    return {this, tierup_emit(body_, static_cast<tierup_opcode>(opcode), immediates.begin(),
                              immediates.size(), first, operands.size())};
  }
  Val emit(Opcode opcode, std::initializer_list<int64_t> immediates = {},
           std::initializer_list<Val> operands = {}) {
    return emit(opcode, immediates, std::span(operands.begin(), operands.size()));
  }
  template <typename... Vals>
  Val op(Opcode opcode, Vals... operands) {
    return emit(opcode, {}, {operands...});
  }

  Val integer(int64_t value) { return emit(Opcode::Int, {value}); }
  Val number(double value) { return emit(Opcode::Float, {std::bit_cast<int64_t>(value)}); }
  Val boolean(bool value) { return emit(Opcode::Bool, {value ? 1 : 0}); }
  Val address(uint32_t symbol) { return emit(Opcode::Address, {symbol}); }
  Val word(uint32_t symbol) { return emit(Opcode::Word, {symbol}); }
  Val context() { return op(Opcode::Context); }
  Val frame() { return op(Opcode::Frame); }
  Val param(int64_t number, Rep rep = Rep::Int) { return emit(Opcode::Param, {number, raw(rep)}); }
  Val select(Val condition, Val ifTrue, Val ifFalse) {
    return op(Opcode::Select, condition, ifTrue, ifFalse);
  }

  template <typename Leaf>
  Val box(Leaf leaf, Val payload) {
    return emit(Opcode::Box, {raw(leaf)}, {payload});
  }
  template <typename Leaf>
  Val singleton(Leaf leaf) {
    return emit(Opcode::Singleton, {raw(leaf)});
  }
  template <typename Helper>
  Val call(Helper helper, std::initializer_list<Val> arguments) {
    return emit(Opcode::Call, {raw(helper)}, arguments);
  }
  Val unbox(Val value, Rep rep = Rep::Int) { return emit(Opcode::Unbox, {raw(rep)}, {value}); }
  Val isType(Val value, uint64_t types) { return emit(Opcode::IsType, {raw(types)}, {value}); }
  Val refine(Val value, uint64_t types) { return emit(Opcode::Refine, {raw(types)}, {value}); }
  Val guardType(Val value, uint64_t types) {
    return emit(Opcode::GuardType, {raw(types)}, {value});
  }

  /// A local, or a value of the operand stack, which follows the locals.
  Val getSlot(int64_t slot) { return emit(Opcode::Get, {slot}); }
  void setSlot(int64_t slot, Val value) { emit(Opcode::Set, {slot}, {value}); }

  Val load(Field field, Val object) {
    return emit(Opcode::Load, {raw(field.width), field.memoryClass, field.offset}, {object});
  }
  void store(Field field, Val object, Val value) { access(Opcode::Store, field, object, value); }
  void known(Field field, Val object, Val value) { access(Opcode::Known, field, object, value); }

  void guard(Val condition, ExitKind kind = ExitKind::Speculation) {
    emit(Opcode::Guard, {raw(kind)}, {condition});
  }
  void assume(uint32_t symbol) { emit(Opcode::Assume, {symbol}); }
  void exit(ExitKind kind = ExitKind::Speculation) { emit(Opcode::Exit, {raw(kind)}); }
  void returnValue(Val value) { op(Opcode::Return, value); }

  Label newLabel() { return Label{labels_++}; }
  void place(Label label) { emit(Opcode::Label, {raw(label)}); }
  void jump(Label label) { emit(Opcode::Jump, {raw(label)}); }
  void jumpIf(Val condition, Label label, Likelihood likelihood = Likelihood::Unknown) {
    emit(Opcode::JumpIf, {raw(label), raw(likelihood)}, {condition});
  }
  /// Emits `body`, to run only if the condition is true.
  template <typename Body>
  void when(Val condition, Likelihood likelihood, const Body& body) {
    const Label skip = newLabel();
    jumpIf(op(Opcode::Not, condition), skip, static_cast<Likelihood>(-raw(likelihood)));
    body();
    place(skip);
  }

  Variable newVariable(Rep rep) { return {variables_++, rep}; }
  Val read(Variable variable) { return emit(Opcode::Read, {variable.number, raw(variable.rep)}); }
  void write(Variable variable, Val value) { emit(Opcode::Write, {variable.number}, {value}); }

  static constexpr size_t kMaxOperands = 32;

  template <typename T>
  static constexpr int64_t raw(T value) {
    return static_cast<int64_t>(value);
  }

 private:
  void access(Opcode opcode, Field field, Val object, Val value) {
    emit(opcode, {raw(field.width), field.memoryClass, field.offset}, {object, value});
  }

  tierup_body* body_;
  uint32_t labels_ = 0;
  uint32_t variables_ = 0;
};

// Integer operators. Comparisons are signed, and >> is logical.
#define TIERUP_OPERATOR(name, opcode)                                                            \
  inline Val name(Val left, Val right) { return left.emitter->op(Opcode::opcode, left, right); } \
  inline Val name(Val left, int64_t right) {                                                     \
    return left.emitter->op(Opcode::opcode, left, left.emitter->integer(right));                 \
  }
TIERUP_OPERATOR(operator+, Add)
TIERUP_OPERATOR(operator-, Sub)
TIERUP_OPERATOR(operator*, Mul)
TIERUP_OPERATOR(operator&, And)
TIERUP_OPERATOR(operator|, Or)
TIERUP_OPERATOR(operator<<, Shl)
TIERUP_OPERATOR(operator>>, Shr)
TIERUP_OPERATOR(equal, Eq)
TIERUP_OPERATOR(less, Lt)
TIERUP_OPERATOR(atMost, Le)
TIERUP_OPERATOR(below, Below)
#undef TIERUP_OPERATOR

// Boolean operators. Both sides are always evaluated.
inline Val operator!(Val value) { return value.emitter->op(Opcode::Not, value); }
inline Val hasBits(Val word, int64_t bits) { return !equal(word & bits, 0); }
inline Val both(Val left, Val right) { return left.emitter->op(Opcode::Both, left, right); }
inline Val either(Val left, Val right) { return left.emitter->op(Opcode::Either, left, right); }

}  // namespace tierup::sdk
