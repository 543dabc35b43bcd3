// `import --movies` and `import --micrographs`.
#pragma once

#include "jobs/exposures.hpp"

namespace frazil {

/// Reads --movies or --micrographs, whether files or a table of any program, and finds the files.
Exposures list_exposures(Job& job, ExposureKind kind);

void import_exposures(Job& job, ExposureKind kind);

}  // namespace frazil
