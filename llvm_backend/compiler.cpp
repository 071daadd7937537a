#include "llvm_backend/compiler.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "hir/analysis/loops.h"
#include "hir/effects.h"
#include "lir/lower.h"
#include "llvm_backend/code_generator.h"
#include "llvm_backend/linker.h"
#include "llvm_backend/optimizer.h"
#include "llvm_backend/packing.h"
#include "llvm_backend/target.h"
#include "llvm_backend/translate.h"

namespace tierup::backend {
namespace {

using lir::BlobWriter;

/// Exceptions cannot pass through LLVM, and without a handler it would end the process.
void collectError(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() == llvm::DS_Error) {
    llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }
}

/// A context keeps every constant that it has seen, so each module has its own.
struct OwnedModule {
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module = std::make_unique<llvm::Module>("region", *context);
};

/// Whether most turns of a loop avoid entering the VM.
bool staysNative(const hir::Graph& graph, const hir::Loop& loop) {
  double calls = 0;
  for (const hir::BlockId block : loop.blocks) {
    for (const hir::ValueId id : graph[block].instrs) {
      calls += hir::entersVm(graph[id]) ? graph[block].weight : 0;
    }
  }
  return 2 * calls <= graph[loop.header].weight;
}

Effort effortFor(const hir::Graph& graph) {
  const hir::Loops loops(graph, hir::BlockOrder(graph));
  return std::ranges::any_of(loops.all(), std::bind_front(staysNative, std::cref(graph)))
             ? Effort::Loops
             : Effort::Plain;
}

enum class Reader : bool { Machine, Person };

}  // namespace

struct Compiler::Parts {
  Parts(const Vm& description, const Options& options)
      : vm(description),
        verifies(options.verify),
        isFull(options.fullPipeline),
        machine(createTargetMachine(vm)),
        routines(vm),
        optimizer(*machine),
        generator(*machine),
        linker(lir::requireProcessor(vm), generator) {}

  OwnedModule lowerAndOptimize(const hir::Graph& graph, BlobWriter& blob, Reader reader) {
    errors.clear();
    OwnedModule result;
    result.context->setDiagnosticHandlerCallBack(collectError, &errors);
    result.context->setDiscardValueNames(reader == Reader::Machine);
    llvm::Module& module = *result.module;
    module.setTargetTriple(machine->getTargetTriple());
    module.setDataLayout(machine->createDataLayout());

    translate(lir::lowerRegion(graph, routines, blob, lir::Counting::Off), vm, module);
    // A signal handler may unwind from any instruction.
    module.getFunction(names::kRegion)->setUWTableKind(llvm::UWTableKind::Async);
    check(module);
    generator.setEffort(optimizer.run(module, isFull ? Effort::Full : effortFor(graph)));
    check(module);
    return result;
  }

  void check(const llvm::Module& module) {
    if (verifies) {
      llvm::raw_string_ostream stream(errors);
      llvm::verifyModule(module, &stream);
    }
    throwErrors();
  }

  void throwErrors() const {
    if (!errors.empty()) {
      throw std::runtime_error("LLVM refuses the region: " + errors);
    }
  }

  const Vm& vm;
  bool verifies;
  bool isFull;
  std::unique_ptr<llvm::TargetMachine> machine;
  lir::Routines routines;
  Optimizer optimizer;
  CodeGenerator generator;
  Linker linker;
  std::string errors;
};

Compiler::Compiler(const Vm& vm, const Options& options)
    : parts_(std::make_unique<Parts>(vm, options)) {}

Compiler::~Compiler() = default;

std::string Compiler::compile(const hir::Graph& graph) {
  BlobWriter blob(graph);
  OwnedModule owned = parts_->lowerAndOptimize(graph, blob, Reader::Machine);
  LinkedCode code = parts_->linker.link({std::move(owned.module), std::move(owned.context)});
  parts_->throwErrors();
  return pack(std::move(code), blob);
}

std::string Compiler::printLlvm(const hir::Graph& graph) {
  BlobWriter blob(graph);
  std::string text;
  llvm::raw_string_ostream(text) << *parts_->lowerAndOptimize(graph, blob, Reader::Person).module;
  return text;
}

std::string Compiler::printAssembly(const hir::Graph& graph) {
  BlobWriter blob(graph);
  const OwnedModule owned = parts_->lowerAndOptimize(graph, blob, Reader::Person);
  const auto text = parts_->generator.run(*owned.module, llvm::CodeGenFileType::AssemblyFile);
  parts_->throwErrors();
  return {text.begin(), text.end()};
}

}  // namespace tierup::backend
