#include "regions/select/code_size.h"

#include <catch2/catch.hpp>

#include "regions/body_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

/// Of a call of a routine that does one thing if its last argument is 1, and else three.
uint32_t sizeOfCall(HelperRole role, std::optional<int64_t> way) {
  Vm vm = testVm();
  vm.helpers.push_back({"last", {Rep::Int, Rep::Int}, Rep::Int, role});
  vm.helpers.back().body = parseBody(vm,
                                     "x = param 0 int; jump_if 0 0 (eq (param 1 int) (int 1)); "
                                     "return (add (add x x) x); label 0; return x");
  const std::array immediates{std::ssize(vm.helpers) - 1};
  return selecting::CodeSize(vm).of(Opcode::Call, immediates, way);
}

}  // namespace

TEST_CASE("Only the way that a literal chooses counts in a projecting routine") {
  CHECK(sizeOfCall(HelperRole::Projects, 1) == 2);
  CHECK(sizeOfCall(HelperRole::Projects, 0) == 4);
  CHECK(sizeOfCall(HelperRole::Projects, std::nullopt) == 7);
  CHECK(sizeOfCall(HelperRole::Plain, 1) == 7);
}

}  // namespace tierup::test
