#include "clients/lua/vm/chunk_name.h"

#include "clients/sdk/tierup.h"

namespace tierup::lua {

std::string publicChunkName(const Proto* proto) {
  const char* source = proto->source != nullptr ? getstr(proto->source) : "";
  return *source == '@' && tierup_is_file(source + 1) ? source + 1 : "[chunk]";
}

}  // namespace tierup::lua
