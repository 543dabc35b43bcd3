// Made-up proteins: lobes packed with α-helices. They need no data and never change.
#pragma once

#include "core/symmetry.hpp"
#include "methods/simulation/specimen.hpp"

namespace frazil {

/// Five unequal lobes in a chiral arrangement, about 130 Å across; with symmetry, smaller copies of them.
Specimen builtin_specimen(const Symmetry& symmetry = {});

/// A bent rod, unlike builtin_specimen(), of about the given length in Å as far as that is within 60 to 250.
Specimen contaminant_specimen(double diameter);

}  // namespace frazil
