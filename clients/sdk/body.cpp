#include "clients/sdk/body.h"

#include "proto/ops.h"

namespace {

static_assert(TIERUP_REP_VALUE == static_cast<int>(tierup::Rep::Value));
static_assert(TIERUP_WIDTH_VALUE == static_cast<int>(tierup::Width::Value));
static_assert(TIERUP_EXIT_BOUNDARY == static_cast<int>(tierup::ExitKind::Boundary));

[[gnu::cold]] uint32_t skipMisfit(tierup_body& body, std::string_view name,
                                  const std::string& problem) {
  if (!body.misfit) {
    body.misfit = {"op " + std::to_string(body.ops) + " (" + std::string(name) + ")", problem,
                   body.lastAt};
  }
  return body.ops++;
}

[[gnu::cold]] std::string wrongCount(const std::string& what, size_t given, size_t expected) {
  return "the number of " + what + " is " + std::to_string(given) + ", not " +
         std::to_string(expected);
}

}  // namespace

uint32_t tierup_emit(tierup_body* body, tierup_opcode opcode, const int64_t* immediates,
                     size_t immediateCount, const uint32_t* operands, size_t operandCount) {
  if (static_cast<size_t>(opcode) >= tierup::kOpTable.size()) {
    return skipMisfit(*body, std::to_string(opcode), "no op has this code");
  }
  const tierup::OpInfo& op = tierup::kOpTable[opcode];
  if (immediateCount != op.immediates.size()) {
    return skipMisfit(*body, op.text,
                      wrongCount("immediates", immediateCount, op.immediates.size()));
  }
  if (!op.isVariadic() && operandCount != op.operands.size()) {
    return skipMisfit(*body, op.text, wrongCount("operands", operandCount, op.operands.size()));
  }
  if (opcode == TIERUP_OP_At) {
    body->lastAt = *immediates;
  }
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
