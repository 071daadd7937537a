#include "llvm_backend/linker.h"

#include <llvm/ExecutionEngine/Orc/IRCompileLayer.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "llvm_backend/relocations.h"

namespace tierup::backend {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
using llvm::Error;

/// Where the image pretends to be. Any aligned address but 0 would do.
constexpr orc::ExecutorAddr kBase{0x10000};
constexpr uint32_t kImportSize = 8;

Error failure(const llvm::Twine& text) { return llvm::createStringError(text); }

/// Lays all sections out in one string, in place of executable memory.
class ImageMemory final : public jitlink::JITLinkMemoryManager {
 public:
  explicit ImageMemory(std::string& image) : image_(image) {}

  void allocate(const jitlink::JITLinkDylib* /*dylib*/, jitlink::LinkGraph& graph,
                OnAllocatedFunction done) override {
    // Sections with equal protections share a segment.
    for (jitlink::Section& section : graph.sections()) {
      section.setMemProt(orc::MemProt::Read);
    }
    jitlink::BasicLayout layout(graph);
    jitlink::BasicLayout::Segment& segment = layout.segments().begin()->second;
    image_.assign(segment.ContentSize + segment.ZeroFillSize, '\0');
    segment.Addr = kBase;
    segment.WorkingMem = image_.data();
    if (Error error = layout.apply()) {
      done(std::move(error));
    } else {
      done(std::make_unique<Allocation>());
    }
  }

  void deallocate(std::vector<FinalizedAlloc> allocations, OnDeallocatedFunction done) override {
    for (FinalizedAlloc& allocation : allocations) {
      allocation.release();
    }
    done(Error::success());
  }

 private:
  struct Allocation final : InFlightAlloc {
    void abandon(OnAbandonedFunction done) override { done(Error::success()); }
    void finalize(OnFinalizedFunction done) override { done(FinalizedAlloc(kBase)); }
  };

  std::string& image_;
};

/// Takes the stack map out of a link graph, and turns its external symbols into imports.
class ImportPlugin final : public orc::ObjectLinkingLayer::Plugin {
 public:
  ImportPlugin(Processor processor, LinkedCode& code) : processor_(processor), code_(code) {}

  void modifyPassConfig(orc::MaterializationResponsibility& /*responsibility*/,
                        jitlink::LinkGraph& /*graph*/,
                        jitlink::PassConfiguration& config) override {
    config.PrePrunePasses.emplace_back([this](jitlink::LinkGraph& graph) {
      takeStackMap(graph);
      defineImports(graph);
      return makeRelative(graph);
    });
    config.PostAllocationPasses.emplace_back([this](jitlink::LinkGraph& graph) {
      const jitlink::SectionRange ehFrame(*graph.findSectionByName(".eh_frame"));
      code_.image.ehFrameOffset = static_cast<uint32_t>(ehFrame.getStart() - kBase);
      code_.image.ehFrameSize = static_cast<uint32_t>(ehFrame.getSize());
      for (LinkedCode::Import& import : code_.imports) {
        import.offset += static_cast<uint32_t>(table_->getAddress() - kBase);
      }
      return Error::success();
    });
  }

  Error notifyFailed(orc::MaterializationResponsibility& /*responsibility*/) override {
    return Error::success();
  }
  Error notifyRemovingResources(orc::JITDylib& /*dylib*/, orc::ResourceKey /*key*/) override {
    return Error::success();
  }
  void notifyTransferringResources(orc::JITDylib& /*dylib*/, orc::ResourceKey /*to*/,
                                   orc::ResourceKey /*from*/) override {}

 private:
  void takeStackMap(jitlink::LinkGraph& graph) {
    if (jitlink::Section* section = graph.findSectionByName(".llvm_stackmaps")) {
      const llvm::ArrayRef<char> content = (*section->blocks().begin())->getContent();
      code_.stackMap.assign(content.begin(), content.end());
      graph.removeSection(*section);
    }
  }

  /// Defines each external symbol as its own import, and names::kExit as the thunk before them.
  void defineImports(jitlink::LinkGraph& graph) {
    auto externals = llvm::to_vector(graph.external_symbols());
    // Equal modules must give equal images, so the exit comes first and the rest go by name.
    std::ranges::sort(externals, {}, [](const jitlink::Symbol* symbol) {
      return std::pair(!isExit(*symbol), std::string_view(*symbol->getName()));
    });

    jitlink::Section& section = graph.createSection("imports", orc::MemProt::Read);
    table_ = &graph.createZeroFillBlock(section, 0, orc::ExecutorAddr(), kImportSize, 0);
    std::string content;
    const auto addImport = [&](std::string_view name) {
      code_.imports.push_back({std::string(name), static_cast<uint32_t>(content.size())});
      content.append(kImportSize, '\0');
    };
    for (jitlink::Symbol* symbol : externals) {
      graph.makeDefined(*symbol, *table_, content.size(), 0, jitlink::Linkage::Strong,
                        jitlink::Scope::Local, true);
      if (isExit(*symbol)) {
        content.append(lir::exitThunk(processor_));
        addImport(names::kSelf);
        addImport(names::kExitRoutine);
      } else {
        addImport(*symbol->getName());
      }
    }
    table_->setMutableContent(
        graph.allocateContent(llvm::ArrayRef(content.data(), content.size())));
  }

  Error makeRelative(jitlink::LinkGraph& graph) const {
    for (jitlink::Block* block : graph.blocks()) {
      for (jitlink::Edge& edge : block->edges()) {
        const jitlink::Symbol& target = edge.getTarget();
        const bool isImport = target.isDefined() && &target.getBlock() == table_ && !isExit(target);
        const auto kind = relativeKind(processor_, edge.getKind(), isImport);
        if (!kind) {
          return failure(llvm::Twine("a blob cannot hold a relocation of kind ") +
                         graph.getEdgeKindName(edge.getKind()));
        }
        edge.setKind(*kind);
      }
    }
    return Error::success();
  }

  static bool isExit(const jitlink::Symbol& symbol) {
    return std::string_view(*symbol.getName()) == names::kExit;
  }

  Processor processor_;
  LinkedCode& code_;
  jitlink::Block* table_ = nullptr;
};

class ObjectCompiler final : public orc::IRCompileLayer::IRCompiler {
 public:
  explicit ObjectCompiler(CodeGenerator& generator) : IRCompiler({}), generator_(generator) {}

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> operator()(llvm::Module& module) override {
    return std::make_unique<llvm::SmallVectorMemoryBuffer>(
        generator_.run(module, llvm::CodeGenFileType::ObjectFile), false);
  }

 private:
  CodeGenerator& generator_;
};

/// Everything runs on the caller's thread.
std::unique_ptr<orc::ExecutorProcessControl> inPlaceControl() {
  return llvm::cantFail(orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()));
}

}  // namespace

struct Linker::Layers {
  Layers(Processor processor, CodeGenerator& generator)
      : compiling(session, linking, std::make_unique<ObjectCompiler>(generator)) {
    linking.addPlugin(std::make_shared<ImportPlugin>(processor, code));
    session.setErrorReporter([this](Error error) { cause = llvm::toString(std::move(error)); });
  }

  /// The result of the link in progress, and why it failed.
  LinkedCode code;
  std::string cause;

  ImageMemory memory{code.image.bytes};
  orc::ExecutionSession session{inPlaceControl()};
  orc::ObjectLinkingLayer linking{session, memory};
  orc::IRCompileLayer compiling;
};

Linker::Linker(Processor processor, CodeGenerator& generator)
    : layers_(std::make_unique<Layers>(processor, generator)) {}

Linker::~Linker() { llvm::consumeError(layers_->session.endSession()); }

LinkedCode Linker::link(orc::ThreadSafeModule module) {
  orc::ExecutionSession& session = layers_->session;
  orc::JITDylib& dylib = session.createBareJITDylib("blob");
  Error error = layers_->compiling.add(dylib, std::move(module));
  if (!error) {
    auto entry = session.lookup({&dylib}, llvm::StringRef(names::kRegion));
    if (entry) {
      layers_->code.image.entry = static_cast<uint32_t>(entry->getAddress() - kBase);
    }
    error = entry.takeError();
  }
  error = llvm::joinErrors(std::move(error), session.removeJITDylib(dylib));
  session.getSymbolStringPool()->clearDeadEntries();

  LinkedCode code = std::exchange(layers_->code, {});
  const std::string cause = std::exchange(layers_->cause, {});
  if (error) {
    const std::string outcome = llvm::toString(std::move(error));
    throw std::runtime_error("cannot link the region: " + (cause.empty() ? outcome : cause));
  }
  return code;
}

}  // namespace tierup::backend
