#include "llvm_backend/tag_test_code.h"

#include <string>

namespace tierup::backend {
namespace {

llvm::Value* lookUpTag(llvm::IRBuilder<>& ir, llvm::Value* tag, const TagSet& accepted) {
  std::string answers(accepted.size(), 0);
  for (size_t i = 0; i < answers.size(); ++i) {
    answers[i] = accepted[i] ? 1 : 0;
  }
  llvm::Value* table = ir.CreateGlobalString(answers, "tags");
  llvm::Value* answer = ir.CreatePtrAdd(table, ir.CreateZExt(tag, ir.getInt64Ty()));
  return ir.CreateIsNotNull(ir.CreateLoad(ir.getInt8Ty(), answer));
}

}  // namespace

llvm::Value* testTag(llvm::IRBuilder<>& ir, llvm::Value* tag, const TagSet& accepted,
                     const TagSet& rejected) {
  using Kind = TagTest::Kind;
  using llvm::CmpInst;
  const TagTest test = chooseTagTest(accepted, rejected);
  const auto compare = [&](CmpInst::Predicate predicate, llvm::Value* left, uint64_t right) {
    return ir.CreateICmp(test.isNegated ? CmpInst::getInversePredicate(predicate) : predicate, left,
                         llvm::ConstantInt::get(left->getType(), right));
  };
  switch (test.kind) {
    case Kind::Never:
      return ir.getInt1(test.isNegated);
    case Kind::Equal:
      return compare(CmpInst::ICMP_EQ, tag, test.value);
    case Kind::AtMost:
      return compare(CmpInst::ICMP_ULE, tag, test.value);
    case Kind::NoBits:
    case Kind::MaskedEqual:
      return compare(CmpInst::ICMP_EQ, ir.CreateAnd(tag, test.operand), test.value);
    case Kind::Range:
      return compare(CmpInst::ICMP_ULE, ir.CreateSub(tag, ir.getInt8(test.operand)), test.value);
    case Kind::Bit: {
      llvm::Value* position = ir.CreateAnd(ir.CreateZExt(tag, ir.getInt64Ty()), 63);
      llvm::Value* bit = ir.CreateAnd(ir.CreateLShr(ir.getInt64(test.value), position), 1);
      return compare(CmpInst::ICMP_NE, bit, 0);
    }
    case Kind::Table:
      break;
  }
  return lookUpTag(ir, tag, accepted);
}

}  // namespace tierup::backend
