// A look at the start of a compiled regular expression. A lexer tries many at each position, and
// most of them fail at the first character.
#pragma once

#include <span>

#include "clients/python/value.h"

namespace tierup::python {

/// Whether `pattern.match(*arguments)` is sure to give None. So then is `fullmatch`.
bool failsAtOnce(PyObject* pattern, std::span<const Value> arguments);

}  // namespace tierup::python
