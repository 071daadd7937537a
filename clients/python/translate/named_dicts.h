// Dictionaries of up to five names: displays, and keywords on their way through `**`. They all have
// one layout, so native code reads them in place, and the optimizer can remove them.
#pragma once

#include "clients/python/translate/tracelet.h"

namespace tierup::python {

class NamedDict {
 public:
  /// Checks that the operand is one of this size, which no one watches.
  static NamedDict check(Tracelet& t, const Operand& operand, int size);
  /// It may exit. The keys are different strings that have been hashed, and that outlive the code.
  static NamedDict allocate(Tracelet& t, const std::vector<Val>& keys);

  /// Gives a new one its values, which it takes over.
  [[nodiscard]] Operand fill(const Operands& values) const;
  [[nodiscard]] Val key(int n) const;
  /// The same, checked to be a name that lasts.
  [[nodiscard]] Val lastingKey(int n) const;
  [[nodiscard]] Operand value(int n) const;

 private:
  NamedDict(Tracelet& t, Val dict) : t_(&t), dict_(dict) {}

  Tracelet* t_;
  Val dict_;
  /// Not for an empty one.
  Val table_;
};

/// The address of a string of the code, with what never changes about it.
Val constantName(Tracelet& t, PyObject* name);

void translateDictDisplay(Tracelet& t);
void translateMerge(Tracelet& t);

}  // namespace tierup::python
