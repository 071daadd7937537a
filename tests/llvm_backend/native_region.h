// Compiles HIR of the test VM, loads it as a client would, and runs it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/code/loaded_code.h"
#include "hir/reference.h"
#include "tests/support/backend.h"
#include "tests/support/test_vm.h"

namespace tierup::test {

/// The test VM, with all that this processor can run.
const Vm& hostVm();
/// For the test VM, which has no CPU features, and for `hostVm`.
Backend& baselineCompiler();
Backend& hostCompiler();

/// Parses and verifies.
hir::Graph parseGraph(std::string_view text, const Vm& vm = testVm());
std::string compileText(std::string_view text, Backend& compiler = hostCompiler());

/// The C address of each helper of the test VM, with a twin for `elements_of`.
const std::vector<void*>& helperAddresses();
sdk::CodeArena& sharedArena();

class NativeRegion {
 public:
  /// What `run` gives after an exit.
  static constexpr int64_t kExitStatus = -0x1234'5678'9abc;

  explicit NativeRegion(std::string_view blob, const std::vector<uint64_t>& symbols = {},
                        sdk::CodeArena& arena = sharedArena());

  /// Like hir::interpret, an exit writes the slots and pushes no frame.
  hir::Outcome run(Thread& thread);
  [[nodiscard]] const sdk::LoadedCode& code() const { return code_; }

  /// What the last exit's `writeSlots` gave.
  bool rebuiltAll = true;
  /// Runs in the exit handler, after the slots are written.
  std::function<void()> afterExit;

 private:
  static int64_t onExit(void* self, uint32_t exit, const sdk::MachineState& state, void* context,
                        void* frame);

  sdk::LoadedCode code_;
  hir::Outcome outcome_;
  void* exitContext_ = nullptr;
  void* exitFrame_ = nullptr;
};

/// The tag and, unless the type has none, the payload.
std::string describe(const Slot& slot);
Slot singletonSlot(Type type);

}  // namespace tierup::test
