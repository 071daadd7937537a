#include "llvm_backend/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>
#include <string>

#include "lir/blob_writer.h"

namespace tierup::backend {
namespace {

struct Baseline {
  /// The instruction set. Its default tuning is for current processors.
  const char* cpu;
  const char* exampleFeature;
  /// AArch64 keeps x18 for hosts with a shadow stack, as the first tier does.
  const char* fixedFeatures;
  /// AArch64's small model finds data by its 4 KiB page, and a blob may start anywhere in one.
  llvm::CodeModel::Model codeModel;
  /// In bytes; 0 leaves it to LLVM.
  unsigned loopAlignment;
};

/// By processor.
constexpr auto kBaselines = std::to_array<Baseline>({
    {"x86-64", "avx2", "", llvm::CodeModel::Small, 32},
    {"generic", "neon", "+reserve-x18", llvm::CodeModel::Tiny, 0},
});

const Baseline& baselineOf(Processor processor) {
  return kBaselines[static_cast<size_t>(processor)];
}

/// All are x86-64's. Other features go unused: they do nothing for scalar code, or, like AVX-512,
/// APX and SVE, they add registers that an exit does not save.
constexpr auto kUsefulFeatures =
    std::to_array<std::string_view>({"sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "popcnt",
                                     "lzcnt", "bmi", "bmi2", "movbe"});

const llvm::Target& findTarget(Processor processor, const llvm::Triple& triple) {
  // Otherwise the register allocator may recompute more of an exit's values than it has registers.
  static constexpr auto kArguments = std::to_array({"tierup", "-restrict-statepoint-remat"});
  static std::mutex registry;
  const std::scoped_lock lock(registry);
  [[maybe_unused]] static const bool kIsParsed =
      llvm::cl::ParseCommandLineOptions(kArguments.size(), kArguments.data());

  if (processor == Processor::Amd64) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  }
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) {
    throw std::runtime_error("this LLVM has no target " + triple.str() + ": " + error);
  }
  return *target;
}

std::string quoted(const std::string& text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printEscapedString(text, stream);
  return "'" + result + "'";
}

void checkFeatures(const llvm::MCSubtargetInfo& subtarget, Processor processor, const Vm& vm) {
  for (const std::string& feature : vm.cpuFeatures) {
    if (std::ranges::none_of(subtarget.getAllProcessorFeatures(),
                             [&](const auto& known) { return feature == known.Key; })) {
      throw std::runtime_error("unknown CPU feature " + quoted(feature) +
                               ": use LLVM's names for " + std::string(info(processor).name) +
                               ", such as '" + baselineOf(processor).exampleFeature + "'");
    }
  }
}

std::string featureString(const Baseline& baseline, const Vm& vm) {
  std::string features = baseline.fixedFeatures;
  for (const std::string_view feature : kUsefulFeatures) {
    if (llvm::is_contained(vm.cpuFeatures, feature)) {
      features.append(features.empty() ? "+" : ",+").append(feature);
    }
  }
  return features;
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Vm& vm) {
  const Processor processor = lir::requireProcessor(vm);
  const Baseline& baseline = baselineOf(processor);
  const llvm::Triple triple{std::string(info(processor).triple)};
  const llvm::Target& target = findTarget(processor, triple);
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget(
      target.createMCSubtargetInfo(triple, baseline.cpu, ""));
  checkFeatures(*subtarget, processor, vm);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = baseline.loopAlignment;
  options.TrapUnreachable = true;
  return std::unique_ptr<llvm::TargetMachine>(target.createTargetMachine(
      triple, baseline.cpu, featureString(baseline, vm), options, llvm::Reloc::PIC_,
      baseline.codeModel, llvm::CodeGenOptLevel::Default));
}

}  // namespace tierup::backend
