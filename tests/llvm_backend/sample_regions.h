// HIR of the test VM in the shapes that the optimizer gives, for reading and timing the output.
#pragma once

#include <string>

namespace tierup::test {

/// Adds the floats in the array of slot 0 to slot 2, from the index in slot 1 to the array's end.
std::string arraySumText();

/// The inner loop of an n-body step: the body in slot 1 against those in the array of slot 0, from
/// the index in slot 2. A body's `fields` are its position and mass, its elements its velocity.
std::string nbodyText();

/// A loop over random field accesses, arithmetic, branches and calls, with 16 live locals. Each
/// statement is about 12 instructions and one exit.
std::string objectCodeText(int statements);

}  // namespace tierup::test
