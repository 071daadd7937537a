#include "llvm_backend/arithmetic.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

namespace tierup::backend {
namespace {

using Builder = llvm::IRBuilder<>;
using llvm::Value;

Value* emitInteger(Builder& ir, Opcode opcode, Value* left, Value* right) {
  switch (opcode) {
    case Opcode::Add:
      return ir.CreateAdd(left, right);
    case Opcode::Sub:
      return ir.CreateSub(left, right);
    case Opcode::Mul:
      return ir.CreateMul(left, right);
    case Opcode::MulHigh: {
      Value* product = ir.CreateMul(ir.CreateZExt(left, ir.getInt128Ty()),
                                    ir.CreateZExt(right, ir.getInt128Ty()));
      return ir.CreateTrunc(ir.CreateLShr(product, 64), ir.getInt64Ty());
    }
    case Opcode::UnsignedDiv:
      return ir.CreateUDiv(left, right);
    case Opcode::And:
    case Opcode::Both:
      return ir.CreateAnd(left, right);
    case Opcode::Or:
    case Opcode::Either:
      return ir.CreateOr(left, right);
    case Opcode::Xor:
      return ir.CreateXor(left, right);
    case Opcode::Shl:
      return ir.CreateShl(left, ir.CreateAnd(right, 63));
    case Opcode::Shr:
      return ir.CreateLShr(left, ir.CreateAnd(right, 63));
    case Opcode::Sar:
      return ir.CreateAShr(left, ir.CreateAnd(right, 63));
    default:
      return nullptr;
  }
}

// LLVM treats the sign of a NaN as arbitrary, but a program can print it. A fence, which emits no
// instruction, keeps it from the rewrites that would change the sign.
Value* fence(Builder& ir, Value* value) {
  return ir.CreateArithmeticFence(value, value->getType());
}

/// Hides a constant with which LLVM would turn the op into a negation, or fold it to its own NaN.
Value* shield(Builder& ir, Opcode opcode, Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
  if (constant == nullptr) {
    return value;
  }
  const bool isProduct = opcode == Opcode::FMul || opcode == Opcode::FDiv;
  const bool isRisky = constant->isNaN() || constant->isInfinity() ||
                       (constant->isZero() && (isProduct || constant->isNegative())) ||
                       (isProduct && constant->isExactlyValue(-1.0));
  return isRisky ? fence(ir, value) : value;
}

/// An op that rounds as the program has asked. LLVM moves it across no call.
Value* emitRounded(Builder& ir, llvm::Intrinsic::ID intrinsic, llvm::ArrayRef<Value*> operands) {
  llvm::Function* function = ir.GetInsertBlock()->getParent();
  function->addFnAttr(llvm::Attribute::StrictFP);
  llvm::SmallVector<llvm::Type*, 2> types{ir.getDoubleTy()};
  if (!operands[0]->getType()->isDoubleTy()) {
    types.push_back(operands[0]->getType());
  }
  return ir.CreateConstrainedFPCall(
      llvm::Intrinsic::getOrInsertDeclaration(function->getParent(), intrinsic, types), operands,
      "", llvm::RoundingMode::Dynamic, llvm::fp::ebIgnore);
}

bool isTwo(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
  return constant != nullptr && constant->isExactlyValue(2.0);
}

/// LLVM leaves a rounded op as it is, so the cheaper forms that are equal in every mode are here.
Value* emitFloat(Builder& ir, Opcode opcode, Value* left, Value* right) {
  const auto binary = [&](llvm::Intrinsic::ID operation) {
    // HIR has folded the constants whose result no floating-point state can change.
    const bool areConstant = llvm::isa<llvm::Constant>(left) && llvm::isa<llvm::Constant>(right);
    Value* first = areConstant ? fence(ir, left) : shield(ir, opcode, left);
    return emitRounded(ir, operation, {first, shield(ir, opcode, right)});
  };
  switch (opcode) {
    case Opcode::FAdd:
      return binary(llvm::Intrinsic::experimental_constrained_fadd);
    case Opcode::FSub:
      return binary(llvm::Intrinsic::experimental_constrained_fsub);
    case Opcode::FMul:
      if (isTwo(left) || isTwo(right)) {
        Value* doubled = isTwo(left) ? right : left;
        return emitFloat(ir, Opcode::FAdd, doubled, doubled);
      }
      return binary(llvm::Intrinsic::experimental_constrained_fmul);
    case Opcode::FDiv:
      if (llvm::APFloat inverse(0.0);
          llvm::isa<llvm::ConstantFP>(right) &&
          llvm::cast<llvm::ConstantFP>(right)->getValue().getExactInverse(&inverse)) {
        return emitFloat(ir, Opcode::FMul, left, llvm::ConstantFP::get(right->getType(), inverse));
      }
      return binary(llvm::Intrinsic::experimental_constrained_fdiv);
    default:
      return nullptr;
  }
}

/// Unlike fptosi, the instructions are defined out of range.
Value* emitTruncation(Builder& ir, Value* operand) {
  if (ir.GetInsertBlock()->getModule()->getTargetTriple().isX86()) {
    Value* vector = ir.CreateInsertElement(llvm::FixedVectorType::get(ir.getDoubleTy(), 2), operand,
                                           uint64_t{0});
    return ir.CreateIntrinsic(llvm::Intrinsic::x86_sse2_cvttsd2si64, {}, {vector});
  }
  // AArch64's gives 0 for a NaN, and the largest integer above the range.
  Value* saturated = ir.CreateIntrinsic(ir.getInt64Ty(), llvm::Intrinsic::fptosi_sat, {operand});
  Value* fits = ir.CreateFCmpOLT(operand, llvm::ConstantFP::get(ir.getDoubleTy(), 0x1p63));
  return ir.CreateSelect(fits, saturated, ir.getInt64(static_cast<uint64_t>(INT64_MIN)));
}

Value* emitUnary(Builder& ir, Opcode opcode, Value* operand) {
  switch (opcode) {
    case Opcode::FNeg:
      return llvm::isa<llvm::Constant>(operand) ? ir.CreateFNeg(operand)
                                                : fence(ir, ir.CreateFNeg(fence(ir, operand)));
    case Opcode::FAbs:
      return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, operand);
    case Opcode::FSqrt:
      return emitRounded(ir, llvm::Intrinsic::experimental_constrained_sqrt, {operand});
    case Opcode::FFloor:
      return ir.CreateUnaryIntrinsic(llvm::Intrinsic::floor, operand);
    case Opcode::FCeil:
      return ir.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, operand);
    case Opcode::IntToFloat:
      return emitRounded(ir, llvm::Intrinsic::experimental_constrained_sitofp, {operand});
    case Opcode::TrailingZeros:
      return ir.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, operand, ir.getFalse());
    case Opcode::FloatToInt:
      return emitTruncation(ir, operand);
    default:
      return nullptr;
  }
}

}  // namespace

Value* emitArithmetic(Builder& ir, Opcode opcode, Value* left, Value* right) {
  if (right == nullptr) {
    return emitUnary(ir, opcode, left);
  }
  return left->getType()->isDoubleTy() ? emitFloat(ir, opcode, left, right)
                                       : emitInteger(ir, opcode, left, right);
}

CheckedResult emitChecked(Builder& ir, Opcode opcode, Value* left, Value* right) {
  llvm::Intrinsic::ID intrinsic = llvm::Intrinsic::sadd_with_overflow;
  if (opcode == Opcode::SubChecked) {
    intrinsic = llvm::Intrinsic::ssub_with_overflow;
  } else if (opcode == Opcode::MulChecked) {
    intrinsic = llvm::Intrinsic::smul_with_overflow;
  }
  Value* pair = ir.CreateBinaryIntrinsic(intrinsic, left, right);
  return {ir.CreateExtractValue(pair, 0), ir.CreateExtractValue(pair, 1)};
}

}  // namespace tierup::backend
