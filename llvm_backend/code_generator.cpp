#include "llvm_backend/code_generator.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
#include <llvm/Support/raw_ostream.h>

namespace tierup::backend {
namespace {

/// Each of these walks the function, and many ask for analyses, to find nothing to do. A pass that
/// is not named here runs, so one that LLVM adds or renames costs only time.
bool isNeedless(llvm::StringRef pass) {
  static const llvm::StringSet<> kNeedless = {
      // For constructs that the lowering never emits
      "expand-ir-insts", "atomic-expand", "mergeicmps", "expand-memcmp", "indirectbr-expand",
      "shadow-stack-gc-lowering", "gc-analysis", "fixup-statepoint-caller-saved",
      "partially-inline-libcalls", "dwarf-eh-prepare", "objc-arc-contract", "callbrprepare",
      "stack-coloring", "localstackalloc", "x86-dyn-alloca-expander", "x86-cf-opt",
      "x86argumentstackrebase", "x86-fp-stackifier", "funclet-layout", "stackmap-liveness",
      "remove-loads-into-fake-uses", "gc-lowering", "stack-protector", "unpack-mi-bundles",
      // For wide vectors, tiles and extended registers
      "replace-with-veclib", "x86-partial-reduction", "x86-lower-amx-intrinsics",
      "x86-lower-amx-type", "tilepreconfig", "x86-tile-config", "x86-lower-tile-copy",
      "x86-domain-reassignment", "x86-avoid-sfb", "x86-suppress-apx-for-relocation",
      "x86-compress-evex", "detect-dead-lanes", "init-undef", "rename-independent-subregs",
      "x86-execution-domain-fix", "x86-fixup-vector-constants", "x86-fixup-inst-tuning",
      // For instrumentation, debug information and mitigations that are switched off
      "post-inline-ee-instrument", "safe-stack", "x86-slh", "x86-lvi-load", "x86-lvi-ret",
      "x86-seses", "x86-return-thunks", "kcfi", "fentry-insert", "xray-instrumentation",
      "patchable-function", "machine-sanmd", "pseudo-probe-inserter", "regallocscoringpass",
      "removeredundantdebugvalues", "livedebugvalues", "stack-frame-layout",
      // Optimizations that do not apply to this target, or that later passes repeat
      "consthoist", "early-ifcvt", "machine-combiner", "lrshrink", "post-RA-sched", "opt-phis",
      "x86-optimize-leas", "machine-latecleanup"};
  return kNeedless.contains(pass);
}

bool isForLoops(llvm::StringRef pass) {
  static const llvm::StringSet<> kForLoops = {
      "loop-simplify", "canon-freeze",        "loop-reduce",       "early-machinelicm",
      "machinelicm",   "x86-cmov-conversion", "machine-scheduler", "x86-fixup-leas"};
  return kForLoops.contains(pass);
}

bool isForVectors(llvm::StringRef pass) {
  return pass == "scalarize-masked-mem-intrin" || pass == "expand-reductions" ||
         pass == "interleaved-access";
}

class ShortPassManager final : public llvm::legacy::PassManager {
 public:
  explicit ShortPassManager(Effort effort) : effort_(effort) {}

  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info =
        llvm::PassRegistry::getPassRegistry()->getPassInfo(pass->getPassID());
    const llvm::StringRef name = info != nullptr ? info->getPassArgument() : "";
    if (isNeedless(name) || (effort_ == Effort::Plain && isForLoops(name)) ||
        (effort_ != Effort::Vectors && isForVectors(name))) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }

 private:
  Effort effort_;
};

}  // namespace

llvm::SmallVector<char, 0> CodeGenerator::run(llvm::Module& module, llvm::CodeGenFileType type) {
  llvm::SmallVector<char, 0> output;
  llvm::raw_svector_ostream stream(output);
  // The passes keep state from one module to the next, so they are made anew.
  const std::unique_ptr<llvm::legacy::PassManager> passes =
      effort_ == Effort::Full ? std::make_unique<llvm::legacy::PassManager>()
                              : std::make_unique<ShortPassManager>(effort_);
  if (machine_.addPassesToEmitFile(*passes, stream, nullptr, type)) {
    module.getContext().emitError("LLVM cannot generate code for this target");
  } else {
    passes->run(module);
  }
  return output;
}

}  // namespace tierup::backend
