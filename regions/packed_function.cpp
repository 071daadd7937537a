#include "regions/packed_function.h"

#include "regions/coder.h"
#include "regions/profile.h"

namespace tierup {
namespace {

/// Calls `visit(op, position)` for each immediate that is a symbol or a function.
void forEachId(const PackedBody& body, const auto& visit) {
  for (uint32_t op = 0; op < body.size(); ++op) {
    const std::string_view letters = info(body[op].opcode).immediates;
    for (size_t position = 0; position < letters.size(); ++position) {
      if (letters[position] == 's' || letters[position] == 'F') {
        visit(op, position);
      }
    }
  }
}

void codeBody(coding::Writer& writer, PackedBody body) {
  forEachId(body, [&](uint32_t op, size_t position) {
    writer.note(body[op].number(position));
    body.setImmediate(op, position, 0);
  });
  writer.fields(body.words());
}

void codeBody(coding::Reader& reader, PackedBody& body) {
  std::vector<int64_t> words;
  reader.fields(words);
  body = PackedBody(std::move(words), std::nullopt);
  forEachId(body, [&](uint32_t op, size_t position) {
    uint32_t id = 0;
    reader.note(id);
    body.setImmediate(op, position, id);
  });
}

}  // namespace

namespace coding {

void codeFields(auto& coder, Is<PackedPoint> auto& part) {
  coder.fields(part.offset, part.live, part.stackDepth);
}

void codeFields(auto& coder, Is<Postcondition> auto& part) {
  coder.fields(part.slot, part.type, part.changed);
}

void codeFields(auto& coder, Is<Arc> auto& part) {
  coder.fields(part.target);
  coder.note(part.count);
}

void codeFields(auto& coder, Is<Translation> auto& part) {
  coder.fields(part.offset, part.preconditions, part.postconditions, part.arcs, part.callOps,
               part.mayReturn);
  codeBody(coder, part.body);
  coder.note(part.count);
  coder.note(part.callCounts);
}

/// Its outline.
void codeFields(auto& coder, Is<Function> auto& part) {
  coder.fields(part.name, part.locals, part.frameSize, part.entry, part.points);
  coder.note(part.id);
  coder.note(part.position);
}

}  // namespace coding

PackedFunction::PackedFunction(const Function& function, const Keep& keep) {
  std::string bytes;
  const auto pack = [&](const auto& part) {
    bytes.clear();
    coding::Writer(bytes, &own_).fields(part);
    return keep(bytes);
  };
  outline_ = pack(function);
  translations_.reserve(function.translations.size());
  for (const Translation& translation : function.translations) {
    translations_.push_back(pack(translation));
  }
  own_.shrink_to_fit();
}

Function PackedFunction::unpack() const {
  Function function;
  coding::Reader own(own_);
  coding::Reader(*outline_, &own).fields(function);
  function.translations.reserve(translations_.size());
  for (const Piece& piece : translations_) {
    coding::Reader(*piece, &own).fields(function.translations.emplace_back());
  }
  return function;
}

Function PackedFunction::unpackOutline() const {
  Function function;
  coding::Reader own(own_);
  coding::Reader(*outline_, &own).fields(function);
  return function;
}

}  // namespace tierup
