#include "clients/lua/profile/observation.h"

#include <algorithm>

namespace tierup::lua {

TypedRegisters typedRegistersOf(Instruction i, std::optional<Builtin> callee, int arguments) {
  const OpCode op = GET_OPCODE(i);
  const int a = GETARG_A(i);
  const int b = getarg(i, POS_B, SIZE_B);
  const int c = getarg(i, POS_C, SIZE_C);
  if (isBinaryArithmetic(op)) {
    return {{b, c}, op >= OP_ADD ? 2 : 1};
  }
  switch (op) {
    case OP_GETTABLE:
      return {{b, c}, 2};
    case OP_GETI:
    case OP_GETFIELD:
    case OP_SELF:
    case OP_UNM:
    case OP_BNOT:
    case OP_LEN:
      return {{b}, 1};
    case OP_SETTABLE:
    case OP_LT:
    case OP_LE:
      return {{a, b}, 2};
    case OP_SETI:
    case OP_SETFIELD:
    case OP_LTI:
    case OP_LEI:
    case OP_GTI:
    case OP_GEI:
      return {{a}, 1};
    case OP_FORPREP:
      return {{a, a + 1, a + 2}, 3};
    case OP_FORLOOP:
      return {{a + 2}, 1};
    case OP_CALL:
    case OP_TAILCALL:
      return {{a + 1, a + 2, a + 3},
              callee ? std::clamp(arguments, 0, typedArgumentsOf(*callee)) : 0};
    default:
      return {};
  }
}

}  // namespace tierup::lua
