#include "proto/immediates.h"

#include <catch2/catch.hpp>

#include "regions/vm.h"

namespace tierup::test {
namespace {

TEST_CASE("An immediate is found by its name, wherever its op has it") {
  Op call{Opcode::InlineCall, {10, 11, 12, 13, 1, -15, 16, 17}};
  CHECK(info(call.opcode).immediates == "Fllnnnbb");
  CHECK(imm::frameWord(call) == -15);
  CHECK(imm::frameWord(Op{Opcode::InlineTail, {10, 4}}) == 4);
  imm::leaveLabel.raw(call) = 3;
  CHECK(call.immediates.back() == 3);
}

TEST_CASE("An immediate that an op lacks is an error") {
  const Op jump{Opcode::Jump, {2}};
  CHECK(imm::label.isIn(jump));
  CHECK_FALSE(imm::hint.isIn(jump));
  CHECK_THROWS_WITH(imm::hint(jump), "`jump` has no immediate named hint");
}

}  // namespace
}  // namespace tierup::test
