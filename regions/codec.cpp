#include "regions/codec.h"

#include "regions/coder.h"
#include "regions/invalid_input.h"

namespace tierup {
namespace coding {

void codeFields(auto& coder, Is<Point> auto& part) {
  coder.fields(part.offset, part.liveLocals, part.stackDepth);
}

void codeFields(auto& coder, Is<FunctionShape> auto& part) {
  coder.fields(part.locals, part.frameSize, part.position, part.points);
  coder.note(part.name);
}

void codeFields(auto& coder, Is<Successor> auto& part) {
  coder.fields(part.offset, part.block, part.isTranslated);
  coder.note(part.weight);
}

void codeFields(auto& coder, Is<InlinedCall> auto& part) { coder.fields(part.op, part.instance); }

void codeFields(auto& coder, Is<RegionBlock> auto& part) {
  coder.fields(part.offset, part.preconditions, part.nextInChain, part.body, part.successors,
               part.calls);
  coder.note(part.weight);
}

void codeFields(auto& coder, Is<Instance> auto& part) { coder.fields(part.function, part.blocks); }

void codeFields(auto& coder, Is<Region> auto& part) {
  coder.fields(part.functions, part.instances, part.symbolCount);
  coder.note(part.truncated);
}

}  // namespace coding

std::string encodeRegion(const Region& region) {
  std::string bytes;
  coding::Writer(bytes, &bytes).fields(region);
  return bytes;
}

std::string regionIdentity(const Region& region) {
  std::string bytes;
  coding::Writer(bytes, nullptr).fields(region);
  return bytes;
}

Region decodeRegion(std::string_view bytes) {
  Region region;
  coding::Reader reader(bytes);
  try {
    reader.fields(region);
  } catch (const protozero::exception&) {
    throw InvalidInput("region: the bytes are cut short or damaged");
  }
  if (!reader.atEnd()) {
    throw InvalidInput("region: bytes follow its end");
  }
  return region;
}

}  // namespace tierup
