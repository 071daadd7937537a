#include "llvm_backend/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace tierup::backend {
namespace {

constexpr const char* kTriple = "x86_64-unknown-linux-gnu";
/// The baseline instruction set. Its default tuning is for current processors.
constexpr const char* kCpu = "x86-64";
constexpr unsigned kLoopAlignment = 32;

/// Other features go unused: they do nothing for scalar code, or, like AVX-512 and APX, they add
/// registers that an exit does not save.
constexpr auto kUsefulFeatures =
    std::to_array<std::string_view>({"sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "popcnt",
                                     "lzcnt", "bmi", "bmi2", "movbe"});

const llvm::Target& initializeLlvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  // Otherwise the register allocator may recompute more of an exit's values than it has registers.
  const auto arguments = std::to_array({"tierup", "-restrict-statepoint-remat"});
  llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());

  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(llvm::Triple(kTriple), error);
  if (target == nullptr) {
    throw std::runtime_error("this LLVM has no x86-64 target: " + error);
  }
  return *target;
}

std::string quoted(const std::string& text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printEscapedString(text, stream);
  return "'" + result + "'";
}

std::string featureString(const llvm::Target& target, const Vm& vm) {
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget(
      target.createMCSubtargetInfo(llvm::Triple(kTriple), kCpu, ""));
  for (const std::string& feature : vm.cpuFeatures) {
    if (std::ranges::none_of(subtarget->getAllProcessorFeatures(),
                             [&](const auto& known) { return feature == known.Key; })) {
      throw std::runtime_error("unknown CPU feature " + quoted(feature) +
                               ": use LLVM's names for x86-64, such as 'avx2'");
    }
  }
  std::string features;
  for (const std::string_view feature : kUsefulFeatures) {
    if (llvm::is_contained(vm.cpuFeatures, feature)) {
      features.append(features.empty() ? "+" : ",+").append(feature);
    }
  }
  return features;
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Vm& vm) {
  const llvm::Triple triple(llvm::Triple::normalize(vm.triple));
  if (triple.getArch() != llvm::Triple::x86_64 || !triple.isOSLinux() || triple.isX32()) {
    throw std::runtime_error("unsupported target " + quoted(vm.triple) +
                             ": only x86-64 Linux is supported");
  }
  static const llvm::Target& target = initializeLlvm();

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = kLoopAlignment;
  options.TrapUnreachable = true;
  return std::unique_ptr<llvm::TargetMachine>(target.createTargetMachine(
      llvm::Triple(kTriple), kCpu, featureString(target, vm), options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

}  // namespace tierup::backend
