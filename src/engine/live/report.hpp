#pragma once

#include "engine/live/ledger.hpp"

namespace frazil::live {

/// The latest map and classes, the resolution against time, and the trends of the micrographs.
void report_session(Job& job, const Ledger& ledger, const Status& status);

}  // namespace frazil::live
