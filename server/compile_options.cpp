#include "server/compile_options.h"

#include <algorithm>
#include <stdexcept>

#include "server/worker.pb.h"

namespace tierup::server {

worker::Settings encodeOptions(const CompileOptions& options) {
  worker::Settings settings;
  for (const hir::OptionFlag& flag : hir::optionFlags()) {
    worker::Settings::Flag& encoded = *settings.add_optimizer();
    encoded.set_name(std::string(flag.name));
    std::visit([&](auto member) { encoded.set_value(options.optimizer.*member); }, flag.member);
  }
  settings.set_full_llvm_pipeline(options.backend.fullPipeline);
  settings.set_verify_llvm(options.backend.verify);
  settings.set_first_tier(options.firstTier);
  return settings;
}

CompileOptions decodeOptions(const worker::Settings& settings) {
  const auto flags = hir::optionFlags();
  if (!std::ranges::equal(flags, settings.optimizer(), [](const auto& flag, const auto& encoded) {
        return flag.name == encoded.name();
      })) {
    throw std::runtime_error("tierup-worker is from another build");
  }
  CompileOptions options;
  auto encoded = settings.optimizer().begin();
  for (const hir::OptionFlag& flag : flags) {
    std::visit([&](auto member) { options.optimizer.*member = encoded->value(); }, flag.member);
    ++encoded;
  }
  options.backend.fullPipeline = settings.full_llvm_pipeline();
  options.backend.verify = settings.verify_llvm();
  options.firstTier = settings.first_tier();
  return options;
}

}  // namespace tierup::server
