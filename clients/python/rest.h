// Silences the sites that wait for their turn to ask for code. An event costs as much as several
// instructions, and in a large program dozens of sites wait for seconds.
#pragma once

namespace tierup::python {

class Function;

/// Whether the site, which was just reached, is to be silenced until the next waking.
bool rest(Function& function, int pc);
/// Resting functions get their events again, from their next call or resumption.
void wakeRestingFunctions();
/// For when the sites that were to look for replies have stopped running.
void wakeIfOverdue();

}  // namespace tierup::python
