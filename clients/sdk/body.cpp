#include "clients/sdk/body.h"

#include "proto/ops.h"

uint32_t tierup_emit(tierup_body* body, tierup_opcode opcode, const int64_t* immediates,
                     const uint32_t* operands, size_t operandCount) {
  const tierup::OpInfo& op = tierup::kOpTable[opcode];
  body->words.push_back(opcode);
  for (const char kind : op.immediates) {
    const int64_t immediate = *immediates++;
    body->words.push_back(immediate);
    if (kind == 's') {
      body->symbols.push_back(immediate);
    } else if (kind == 'F') {
      body->callees.push_back(immediate);
    }
  }
  if (op.isVariadic()) {
    body->words.push_back(static_cast<int64_t>(operandCount));
  }
  for (size_t i = 0; i < operandCount; ++i) {
    body->words.push_back(operands[i]);
  }
  return body->ops++;
}
