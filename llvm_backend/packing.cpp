#include "llvm_backend/packing.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/StackMapParser.h>

#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

namespace tierup::backend {
namespace {

using blob::Place;
using blob::Source;
using wire::Blob;
using StackMap = llvm::StackMapParser<llvm::endianness::little>;

constexpr auto kRuntimeNames = std::to_array<std::pair<std::string_view, Blob::Runtime>>({
    {names::kExitRoutine, Blob::RUNTIME_EXIT_ROUTINE},
    {names::kSelf, Blob::RUNTIME_SELF},
    {"floor", Blob::RUNTIME_FLOOR},
    {"ceil", Blob::RUNTIME_CEIL},
    {"memset", Blob::RUNTIME_MEMSET},
    {"memcpy", Blob::RUNTIME_MEMCPY},
    {"memmove", Blob::RUNTIME_MEMMOVE},
});

std::pair<Blob::Import::Kind, uint32_t> identify(llvm::StringRef name) {
  uint32_t number = 0;
  if (name.consume_front(names::kSymbolPrefix) && llvm::to_integer(name, number)) {
    return {Blob::Import::KIND_SYMBOL, number};
  }
  if ((name.consume_front(names::kHelperPrefix) || name.consume_front(names::kExternPrefix)) &&
      llvm::to_integer(name, number)) {
    return {Blob::Import::KIND_HELPER, number};
  }
  for (const auto& [runtimeName, runtime] : kRuntimeNames) {
    if (runtimeName == std::string_view(name)) {
      return {Blob::Import::KIND_RUNTIME, runtime};
    }
  }
  throw std::runtime_error("the code calls '" + name.str() + "', which a blob cannot import");
}

Place locate(const StackMap& map, const StackMap::LocationAccessor& location,
             lir::BlobWriter& writer) {
  using Kind = StackMap::LocationKind;
  const Kind kind = location.getKind();
  const uint32_t dwarfRegister = location.getDwarfRegNum();
  const ProcessorInfo& processor = info(writer.processor());
  if (kind == Kind::Register && processor.holdsValues(dwarfRegister)) {
    return blob::place(Source::Register, dwarfRegister);
  }
  if (kind == Kind::Indirect && dwarfRegister == processor.stackPointer &&
      location.getOffset() >= 0) {
    return blob::place(Source::Stack, static_cast<uint32_t>(location.getOffset()));
  }
  if (kind == Kind::Constant) {
    return writer.constant(static_cast<int32_t>(location.getSmallConstant()));
  }
  if (kind == Kind::ConstantIndex) {
    return writer.constant(map.getConstant(location.getConstantIndex()).getValue());
  }
  throw std::runtime_error("an exit's value is in a place that a blob cannot describe");
}

}  // namespace

std::string pack(LinkedCode code, lir::BlobWriter& blob) {
  for (const LinkedCode::Import& import : code.imports) {
    const auto [kind, number] = identify(import.name);
    blob.addImport(kind, number, import.offset);
  }
  if (!code.stackMap.empty()) {
    const StackMap map(llvm::arrayRefFromStringRef(code.stackMap));
    code.image.frameSize = static_cast<uint32_t>(map.getFunction(0).getStackSize());
    // The records are in the order of the code.
    for (const auto& record : map.records()) {
      std::vector<Place> places;
      for (unsigned i = kStatepointHeader; i < record.getNumLocations(); ++i) {
        places.push_back(locate(map, record.getLocation(i), blob));
      }
      blob.placeExit(static_cast<uint32_t>(record.getID()),
                     code.image.entry + record.getInstructionOffset(), places);
    }
  }
  return blob.finish(std::move(code.image));
}

}  // namespace tierup::backend
