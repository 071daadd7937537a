// Micro-ops as text. An op is `[NAME =] TEXT IMMEDIATE... OPERAND...`, in the order of ops.def:
//
//   at 16                          # a newline or `;` ends an op, and a comma is a space
//   x = guard_type int|float (get 0)
//   jump_if 1 -1 (is_type float x)
//   set 0 (box int (add (unbox int x) (int 1)))
//   goto 32
//   label 1; exit speculation
//
// An operand is the name of an earlier op, or an op in parentheses. Reps, widths and exit kinds are
// their names in lower case; leaf types, memory classes and helpers have the VM's names. A type
// set is names joined by `|`, or `any`, or `never`. Other immediates are numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "regions/vm.h"

namespace tierup {

/// One op a line, each after `indent`. The result of op N is named vN.
std::string printBody(const Vm& vm, const Body& body, std::string_view indent = "");

/// Checks the syntax and the names only. Throws InvalidInput with the line's number.
Body parseBody(const Vm& vm, std::string_view text);

/// An immediate of the kind that a letter of ops.def stands for.
std::string printImmediate(const Vm& vm, char letter, int64_t value);
/// Throws InvalidInput.
int64_t parseImmediate(const Vm& vm, char letter, std::string_view text);

std::string_view repName(Rep rep);

}  // namespace tierup
