// Memory that is set aside for when there is no more. Native code makes objects later than the
// interpreter would, at places where it cannot fail; the MemoryError follows at the next exit.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// Room for a float, or for an int of 64 bits.
[[gnu::cold]] PyObject* takeReservedNumber(PyTypeObject* type);

/// Sets the ballast aside, unless it is already or there is no memory.
void keepBallast();
/// Gives the ballast back to the allocator.
[[gnu::cold]] void dropBallast();

/// What `make` gives, at the second try if need be. Null, with no exception, if that fails too.
template <typename Make>
auto makeOrDropBallast(const Make& make) {
  if (auto* object = make()) [[likely]] {
    return object;
  }
  dropBallast();
  return withoutError(make());
}

}  // namespace tierup::python
