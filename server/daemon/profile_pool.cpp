#include "server/daemon/profile_pool.h"

#include "regions/wire.h"
#include "server/cache/seal.h"

namespace tierup::server {

ProfilePool::ProfilePool(const wire::VmDescription& message, std::string bytes)
    : vm_(std::make_shared<Vm>(decodeVm(message))),
      description_(std::make_shared<std::string>(std::move(bytes))) {}

std::shared_ptr<const Function> ProfilePool::function(const wire::Function& message,
                                                      const std::string& bytes) {
  return functions_.get(digestOf({bytes}), [&] {
    Function function = decodeFunction(*vm_, message);
    for (Translation& translation : function.translations) {
      const std::vector<int64_t>& words = translation.body.words();
      const std::string key =
          digestOf({{reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)}});
      translation.body.share(bodies_.get(key, [&] { return translation.body.ops(); }));
    }
    return function;
  });
}

}  // namespace tierup::server
