// The parts of a report by which a map is judged.
#pragma once

#include <string>

#include "jobs/report/report.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

/// A square image for a gallery, cropped in Fourier space if it is larger than a page can show.
Picture to_picture(const Volume& image, std::string label = {});

/// A map's central slices and its projections, along x, y and z.
Gallery map_gallery(std::string title, const Volume& map);

/// The projections of a map of differences, on one grey scale about zero.
Gallery difference_gallery(std::string title, const Volume& map);

/// Shell curves against resolution, with the 0.143 line. `extent` is the box's length in Å.
Plot fsc_plot(std::string title, double extent,
              const std::vector<std::pair<std::string, ShellCurve>>& curves);

/// The FSC curves, the directional FSC, the Guinier plot, and pictures of the map and its mask.
void report_map(Report& report, const Volume& map, const MapAssessment& assessment);

}  // namespace frazil
