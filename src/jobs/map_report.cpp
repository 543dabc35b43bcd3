#include "jobs/map_report.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/sections.hpp"

namespace frazil {
namespace {

constexpr std::array<std::pair<MapAxis, const char*>, 3> kAxes = {
    {{MapAxis::kX, "x"}, {MapAxis::kY, "y"}, {MapAxis::kZ, "z"}}};

/// Adds a picture along each axis. They share a grey scale that spans all their values.
void add_views(Gallery& gallery, const Volume& map, Volume (*view)(const Volume&, MapAxis),
               std::string_view label) {
  std::vector<Picture> pictures;
  float black = std::numeric_limits<float>::max(), white = -black;
  for (const auto& [axis, name] : kAxes) {
    pictures.push_back(to_picture(view(map, axis), formatted("{}, {}", label, name)));
    black = std::min(black, std::ranges::min(pictures.back().values));
    white = std::max(white, std::ranges::max(pictures.back().values));
  }
  for (Picture& picture : pictures) {
    picture.black = black;
    picture.white = white > black ? white : black + 1;
    gallery.pictures.push_back(std::move(picture));
  }
}

Plot half_map_plot(const MapAssessment& assessment, double extent) {
  const MaskedFsc& fsc = assessment.fsc;
  Plot plot = fsc_plot("Fourier shell correlation", extent,
                       {{formatted("Corrected, {:.2f} Å", assessment.resolution), fsc.corrected},
                        {formatted("Masked, {:.2f} Å", assessment.masked_resolution), fsc.masked},
                        {formatted("Unmasked, {:.2f} Å", assessment.unmasked_resolution), fsc.unmasked}});
  plot.series[1].style = SeriesStyle::kDashed;  // A good mask's curve would hide the corrected one.
  plot.caption = "Between the half maps.";
  if (fsc.randomised_from < std::ssize(fsc.randomised)) {
    plot.series.push_back({"Random phases", plot.series[0].x, fsc.randomised, SeriesStyle::kDashed});
    plot.caption += formatted(
        " Phases were randomised beyond {:.1f} Å; past that, their curve shows what "
        "the mask alone adds, and should stay near 0.",
        extent / fsc.randomised_from);
  }
  return plot;
}

Plot directional_plot(const DirectionalFsc& directional, const Volume& map) {
  const auto labelled = [&](std::string_view name, const ConeFsc& cone) {
    return std::pair{formatted("{}, {:.2f} Å", name, resolution_at(cone.curve, map.box(), map.pixel_size)),
                     cone.curve};
  };
  const auto& cones = directional.cones;
  Plot plot = fsc_plot("Directional FSC", map.box() * map.pixel_size,
                       {labelled("Median", cones[cones.size() / 2]), labelled("Worst", cones.front()),
                        labelled("Best", cones.back())});
  const Vec3 worst = cones.front().axis;
  plot.caption = formatted(
      "Masked, in {} cones of 20° half-angle. cFAR, the worst area over the best, is {:.2f}; below "
      "0.5 suggests missing views or junk. The worst cone lies at azimuth {:.0f}°, elevation {:.0f}°.",
      cones.size(), directional.cfar, degrees(std::atan2(worst.y, worst.x)), degrees(std::asin(worst.z)));
  return plot;
}

Plot guinier_plot(const MapAssessment& assessment, double extent) {
  const Sharpened& sharpened = assessment.sharpened;
  // Beyond the resolution the weighted curves plunge, and would set the scale.
  const auto resolved = static_cast<std::size_t>(crossing_shell(assessment.fsc.corrected));
  const auto series = [&](std::string label, const ShellCurve& curve, std::size_t last) {
    Series result{std::move(label)};
    for (std::size_t shell = 1; shell <= last; ++shell) {
      result.x.push_back(square(static_cast<double>(shell) / extent));
      result.y.push_back(curve[shell]);
    }
    return result;
  };
  Plot plot{.title = "Guinier plot",
            .x = {"Resolution (Å)", AxisScale::kResolutionSquared, 0},
            .y = {"ln amplitude"},
            .series = {series("Map", sharpened.log_original, sharpened.log_original.size() - 1),
                       series("FSC-weighted", sharpened.log_weighted, resolved),
                       series("Sharpened", sharpened.log_sharpened, resolved)},
            .caption = formatted("Sharpened with a B-factor of {:.0f} Å².", sharpened.bfactor)};
  if (const auto& fit = sharpened.fit) {
    Series line{.label = formatted("Fit, B = {:.0f} Å²", fit->bfactor), .style = SeriesStyle::kDashed};
    for (const int shell : {fit->first_shell, fit->last_shell}) {
      line.x.push_back(square(shell / extent));
      line.y.push_back(fit->intercept - fit->bfactor * line.x.back() / 4);
    }
    plot.series.push_back(std::move(line));
  }
  return plot;
}

const char* mask_caption(MaskKind kind) {
  switch (kind) {
    case MaskKind::kGiven:
      return "Central slices. The mask was given.";
    case MaskKind::kAutomatic:
      return "Central slices. The mask was made from the map; it should hold all of the particle.";
    case MaskKind::kSphere:
      break;
  }
  return "Central slices. The mask is a sphere, since the map shows no clear particle.";
}

}  // namespace

Picture to_picture(const Volume& image, std::string label) {
  constexpr int kLargest = 256;
  const Volume shown = fourier_resize(image, std::min(image.box(), kLargest));
  return {shown.box(), shown.box(), {shown.begin(), shown.end()}, std::move(label)};
}

Gallery map_gallery(std::string title, const Volume& map) {
  Gallery gallery{.title = std::move(title),
                  .caption = formatted("The box is {} voxels of {:.4g} Å.", map.box(), map.pixel_size)};
  add_views(gallery, map, central_slice, "Slice");
  add_views(gallery, map, axial_projection, "Projection");
  return gallery;
}

Gallery difference_gallery(std::string title, const Volume& map) {
  Gallery gallery{.title = std::move(title),
                  .caption = "Projections. White is more density, black is less, and mid-grey no change."};
  float most = 1e-30F;
  for (const auto& [axis, name] : {std::pair(MapAxis::kX, "x"), {MapAxis::kY, "y"}, {MapAxis::kZ, "z"}}) {
    gallery.pictures.push_back(to_picture(axial_projection(map, axis), std::string("Along ") + name));
    for (const float value : gallery.pictures.back().values) most = std::max(most, std::abs(value));
  }
  for (Picture& picture : gallery.pictures) {
    picture.black = -most;
    picture.white = most;
  }
  return gallery;
}

Plot fsc_plot(std::string title, double extent,
              const std::vector<std::pair<std::string, ShellCurve>>& curves) {
  Plot plot{.title = std::move(title),
            .x = {"Resolution (Å)", AxisScale::kResolution, 0},
            .y = {"FSC", AxisScale::kLinear, -0.1, 1.02},
            .horizontal_lines = {{kHalfMapThreshold, "0.143"}}};
  for (const auto& [label, curve] : curves) {
    Series series{label, {}, curve};
    for (int shell = 0; shell < std::ssize(curve); ++shell) series.x.push_back(shell / extent);
    plot.series.push_back(std::move(series));
  }
  return plot;
}

void report_map(Report& report, const Volume& map, const MapAssessment& assessment) {
  const double extent = map.box() * map.pixel_size;
  report.section("Resolution");
  report.plot(half_map_plot(assessment, extent));
  report.plot(directional_plot(assessment.directional, map));

  report.section("Map");
  report.gallery(map_gallery("Unsharpened map", map));
  Gallery sharpened{.title = "Sharpened map and mask", .caption = mask_caption(assessment.mask_kind)};
  add_views(sharpened, assessment.sharpened.map, central_slice, "Sharpened");
  add_views(sharpened, assessment.mask, central_slice, "Mask");
  report.gallery(sharpened);
  report.plot(guinier_plot(assessment, extent));
}

}  // namespace frazil
