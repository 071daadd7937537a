#include "lir/operands.h"

#include <bit>
#include <stdexcept>
#include <vector>

#include "lir/tag_test.h"

namespace tierup::lir {

Value Operands::bitsOf(const Operand& operand) {
  if (operand.object != hir::kNoValue) {
    throw std::runtime_error("a virtual object is used outside a state");
  }
  return operand.word != kNone ? words_.payloadOf(operand.word, operand.type) : operand.bits;
}

Value Operands::scalar(const Operand& operand, Type type) {
  // A double is its own word.
  const Value bits = operand.word != kNone && type == Type::Float ? operand.word : bitsOf(operand);
  return bits == kNone ? out.constant(0) : out.as(type, bits);
}

Operand Operands::narrow(Operand value, TypeSet type) {
  value.type &= type;
  if (!needsTag(value.type)) {
    // The type is empty only in code that never runs.
    value.tag = out.constant(value.type == 0 ? 0 : vm.types[std::countr_zero(value.type)].tag);
  }
  if (!needsPayload(value.type)) {
    value.bits = kNone;
    value.object = hir::kNoValue;
    value.word = needsTag(value.type) ? value.word : kNone;
  }
  return value;
}

Value Operands::tagOf(const Operand& value) {
  return value.tag != kNone ? value.tag : words_.tagOf(value.word, value.type);
}

Value Operands::wordOf(const Operand& value) {
  if (value.word != kNone) {
    return value.word;
  }
  return value.type == 0 ? out.constant(0)
                         : words_.encode(std::countr_zero(value.type), integer(value));
}

Operand Operands::rebox(const Operand& value, const Operand& payload) {
  const bool isWord = needsWord(value.type);
  if (isWord && payload.object == hir::kNoValue) {
    return {.type = value.type,
            .word = words_.withPayload(value.word, value.type, integer(payload))};
  }
  // An exit takes a pointer slot's tag out of the word itself.
  const bool keepsWord = isWord && std::holds_alternative<PointerSlot>(vm.layout);
  return {.bits = payload.bits,
          .tag = keepsWord ? value.word : tagOf(value),
          .type = value.type,
          .object = payload.object};
}

Value Operands::isType(const Operand& value, TypeSet type) {
  return value.tag == kNone ? words_.isType(value.word, value.type, type)
                            : testTag(out, vm, value.tag, value.type, type);
}

Operand Operands::loadValue(const Access& access, TypeSet type, Type payloadType) {
  if (words_.areUsed()) {
    return narrow({.type = type, .word = out.load(Type::Int, Width::I64, access), .isLoaded = true},
                  type);
  }
  Operand value{.type = type};
  if (needsTag(type)) {
    value.tag = out.load(Type::Byte, Width::U8, access.plus(taggedSlot().tagOffset));
  }
  if (needsPayload(type)) {
    value.bits = out.load(payloadType, Width::I64, access.plus(taggedSlot().payloadOffset));
  }
  return narrow(value, type);
}

void Operands::store(const Access& access, Width width, const Operand& operand) {
  if (width != Width::Value) {
    out.store(width, access, bitsOf(operand));
  } else if (words_.areUsed()) {
    const Value word = wordOf(operand);
    out.store(Width::I64, access, operand.isLoaded ? word : words_.marked(word, operand.type));
  } else {
    storePayload(access, operand);
    out.store(Width::U8, access.plus(taggedSlot().tagOffset), operand.tag);
  }
}

void Operands::storePayload(const Access& access, const Operand& value) {
  if (const Value payload = bitsOf(value); payload != kNone) {
    out.store(Width::I64, access.plus(taggedSlot().payloadOffset), payload);
  }
}

Operand Operands::callHelper(uint32_t number, std::span<const Operand> arguments, bool onlyReads) {
  const Helper& helper = vm.helpers[number];
  std::vector<Value> values;
  values.reserve(2 * arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Rep rep = helper.parameters[i];
    Value bits = scalar(arguments[i], typeOf(rep));
    if (rep == Rep::Float && out[bits].isInNoBlock()) {
      bits = out.add({.op = Op::Copy, .type = Type::Float}, {bits});
    }
    values.push_back(bits);
    if (rep == Rep::Value) {
      values.push_back(tagOf(arguments[i]));
    }
  }
  const Value call = out.add(
      {.op = Op::Call, .type = typeOf(helper.result), .hasEffect = !onlyReads, .number = number},
      values);
  return {.bits = helper.result == Rep::None ? kNone : call};
}

}  // namespace tierup::lir
