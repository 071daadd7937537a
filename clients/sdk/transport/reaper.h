// A relay that a child starts is an orphan, and a process that adopts orphans would get it as a
// child. So such a process keeps a relay running for its children.
#pragma once

namespace tierup::sdk {

void holdRelayIfReaper();
/// Does that now, and before each `fork`. Call it once.
void startRelayBeforeReaperForks();

}  // namespace tierup::sdk
