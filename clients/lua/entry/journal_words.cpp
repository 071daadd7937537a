#include "clients/lua/entry/journal_words.h"

namespace tierup::lua {

Chunk::Chunk(const Proto* proto) {
  const char* source = proto->source != nullptr ? getstr(proto->source) : "=?";
  if (*source == '@' || *source == '=') {
    file_ = source + 1;
    text_ = *source == '=' ? "" : nullptr;
  } else {
    luaO_chunkid(excerpt_.data(), source, tsslen(proto->source));
    text_ = source;
  }
}

std::string nameOfFunction(const Proto* proto) {
  const std::string file = Chunk(proto).file();
  return "the function at " + file.substr(file.rfind('/') + 1) + ":" +
         std::to_string(proto->linedefined);
}

}  // namespace tierup::lua
