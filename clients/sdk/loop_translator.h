// The translator skeleton, for the `translate` of a LoopFunction.
#pragma once

#include <string>

#include "clients/sdk/loop_jit.h"
#include "clients/sdk/translator.h"

namespace tierup::sdk {

class LoopTranslator : public Translator<LoopPlace> {
 public:
  LoopTranslator(const LoopFunction& function, uint32_t locals)
      : Translator(function.vm(), *function.function_, static_cast<int>(function.instructions_),
                   function.distrusted_),
        function_(function),
        locals_(locals) {}

  void run(const std::string& name) { Translator::run(function_.shapeOf(name, locals_)); }

 protected:
  /// The height of the operand stack before an instruction.
  [[nodiscard]] virtual uint32_t depthAt(int pc) const = 0;

 private:
  [[nodiscard]] ResumePoint pointAt(LoopPlace place) const final {
    return LoopFunction::pointWith(locals_, depthAt(place.pc));
  }

  const LoopFunction& function_;
  uint32_t locals_;
};

}  // namespace tierup::sdk
