// The publications that describe the methods behind a map.
#pragma once

#include <string>
#include <vector>

#include "jobs/export/history.hpp"

namespace frazil {

/// The references for what one job did.
std::vector<std::string> citations_for(const PastJob& job);
/// For the FSC under a mask, its threshold and the sharpening.
std::vector<std::string> assessment_citations();

}  // namespace frazil
