// Makes the client known to the SDK.
#pragma once

namespace tierup::python {

/// Makes `program()` if there is none yet, which a run with no warm code never pays for. False if
/// it cannot be made.
bool connect();

}  // namespace tierup::python
