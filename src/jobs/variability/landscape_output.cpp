#include "jobs/variability/landscape_output.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantile.hpp"
#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/map_class_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "methods/heterogeneous/map_classes.hpp"
#include "methods/maps/sections.hpp"
#include "methods/variability/differences.hpp"

namespace frazil {
namespace {

constexpr int kFrameBox = 64;

std::vector<double> coordinates_along(const Landscape& landscape, int component) {
  std::vector<double> values(landscape.coordinates.rows());
  for (int i = 0; i < landscape.coordinates.rows(); ++i) values[i] = landscape.coordinates(i, component);
  return values;
}

template <class Other>
double correlation_with(std::span<const double> values, const Other& other) {
  const auto count = static_cast<double>(values.size());
  double a = 0, b = 0, aa = 0, ab = 0, bb = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double x = values[i], y = other(i);
    a += x;
    b += y;
    aa += x * x;
    ab += x * y;
    bb += y * y;
  }
  const double spreads = (aa - a * a / count) * (bb - b * b / count);
  return spreads > 0 ? (ab - a * b / count) / std::sqrt(spreads) : 0;
}

Gallery write_frames(Job& job, const ParticleSet& set, int component, std::vector<double> values,
                     const LandscapeMaps& maps, Table& series) {
  constexpr double kTail = 0.02;
  const int frames = job.parameters().integer("frames");
  const double low = quantile_in(values, kTail), high = quantile_in(values, 1 - kTail);
  const std::string folder = formatted("series/component_{:02}", component + 1);
  std::filesystem::create_directories(job.output("series") / std::filesystem::path(folder).filename());
  Gallery gallery{.title = formatted("Along component {}", component + 1),
                  .columns = 5,
                  .shared_grey = true,
                  .caption = "Projections along x, y and z, a row each."};
  std::array<std::vector<Picture>, 3> rows;
  for (int frame = 0; frame < frames; ++frame) {
    const double coordinate = std::lerp(low, high, frame / (frames - 1.0));
    const Volume map = class_output_map(maps.frame(component, coordinate), set, kFrameBox);
    const std::string file = formatted("{}/frame_{:02}.mrc", folder, frame + 1);
    write_volume(job.folder() / file, map);
    series.append_row(std::array<std::string_view, 4>{
        std::to_string(component + 1), std::to_string(frame + 1), formatted("{:.4f}", coordinate), file});
    if (frame * (gallery.columns - 1) < std::ssize(rows[0]) * (frames - 1)) continue;
    for (const MapAxis axis : {MapAxis::kX, MapAxis::kY, MapAxis::kZ})
      rows[static_cast<int>(axis)].push_back(
          to_picture(axial_projection(map, axis), formatted("{:+.2f}", coordinate)));
  }
  gallery.columns = static_cast<int>(rows[0].size());
  for (auto& row : rows) std::ranges::move(row, std::back_inserter(gallery.pictures));
  return gallery;
}

Plot scatter_plot(const Landscape& landscape, std::span<const int> cluster_of, int x, int y) {
  constexpr std::size_t kMostPoints = 2000;
  Plot plot{.title = formatted("Components {} and {}", x + 1, y + 1),
            .x = {formatted("Component {}", x + 1)},
            .y = {formatted("Component {}", y + 1)}};
  for (int k = 0; k <= std::ranges::max(cluster_of); ++k)
    plot.series.push_back({.label = formatted("Cluster {}", k + 1), .style = SeriesStyle::kPoints});
  const std::size_t shown = std::min(kMostPoints, cluster_of.size());
  for (std::size_t n = 0; n < shown; ++n) {
    const auto i = static_cast<int>(n * cluster_of.size() / shown);
    plot.series[cluster_of[i]].x.push_back(landscape.coordinates(i, x));
    plot.series[cluster_of[i]].y.push_back(landscape.coordinates(i, y));
  }
  return plot;
}

ReportTable component_table(const Landscape& landscape, const ParticleSet& set) {
  ReportTable table{.title = "Components",
                    .header = {"Component", "Strength", "Verdict", "Follows contrast", "Follows defocus"},
                    .caption =
                        "The strength is the variance along a component over that of the noise in one "
                        "particle's coordinate. The last two are correlations, and should be near 0."};
  for (int j = 0; j < landscape.coordinates.columns(); ++j) {
    const std::vector<double> values = coordinates_along(landscape, j);
    const auto defocus = [&](std::size_t i) {
      return set.particles[i].ctf.defocus_u + set.particles[i].ctf.defocus_v;
    };
    table.rows.push_back(
        {std::to_string(j + 1), formatted("{:.2f}", landscape.strengths[j]),
         j < landscape.clear_components() ? "clear" : "mostly noise",
         formatted("{:+.2f}", correlation_with(
                                  values, [&](std::size_t i) { return landscape.scales[i]; })),
         formatted("{:+.2f}", correlation_with(values, defocus))});
  }
  return table;
}

}  // namespace

Parameter components_parameter(int usual, int most) {
  return {.name = "components",
          .type = ParameterType::kInteger,
          .help = "How many coordinates each particle gets.",
          .default_value = std::to_string(usual),
          .minimum = 1,
          .maximum = most};
}

std::vector<Parameter> landscape_parameters() {
  return {{.name = "clusters",
           .type = ParameterType::kInteger,
           .help = "How many clusters to part the particles into, as their rlnClassNumber.",
           .default_value = "4",
           .minimum = 1,
           .maximum = 50},
          {.name = "frames",
           .type = ParameterType::kInteger,
           .help = "How many maps to write along each component.",
           .default_value = "9",
           .minimum = 2,
           .maximum = 50}};
}

std::vector<Output> landscape_outputs() {
  return {
      particles_output(),
      rejected_output(),
      {"series", DataKind::kOther, "series/",
       "Maps along each component, which series.star lists. The components are component_01.mrc and so on."}};
}

std::vector<int> choose_clusters(const Job& job, const Landscape& landscape) {
  return landscape.clusters(job.parameters().integer("clusters"), job.seed());
}

LandscapeMaps linear_maps(const Consensus& consensus, const ComponentSearch& search) {
  const std::vector<Volume> components = search.maps();
  return {components, [components, mean = consensus.smooth_map()](int component, double coordinate) {
            Volume frame = mean;
            add_map(frame, components[component], coordinate);
            return frame;
          }};
}

void write_landscape(Job& job, LoadedParticles& particles, const Landscape& landscape,
                     std::span<const int> cluster_of, const LandscapeMaps& maps) {
  const int count = landscape.coordinates.columns();
  const int clear = landscape.clear_components();
  job.progress().begin("Writing the series", count);
  job.result("components", count);
  job.result("clear_components", clear, "Clear components");
  job.result("strength", landscape.strengths[0], "Strength of the first");
  job.result("clusters", job.parameters().integer("clusters"));
  if (clear == 0)
    job.progress().warn(
        "No component stands out from the noise, so the coordinates and clusters mean little. The particles "
        "may be rigid; or try more of them, or a mask round a smaller part.");

  Table& rows = particles.table.rows;
  // An earlier job may have left more.
  for (int j = count + 1; rows.has(formatted("frazilLatent{}", j)); ++j)
    rows.remove(formatted("frazilLatent{}", j));
  for (const char* label : {"frazilClassScore", "frazilClassProbability"}) rows.remove(label);
  std::vector<std::int64_t> numbers;
  for (const int cluster : cluster_of) numbers.push_back(cluster + 1);
  rows.set_integers("rlnClassNumber", numbers);

  Report& report = job.report();
  report.section("Variability");
  report.table(component_table(landscape, particles.set));
  for (int j = 1; j < std::min(count, 3); ++j) report.plot(scatter_plot(landscape, cluster_of, 0, j));
  Table series("series");
  for (const char* label : {"frazilComponent", "frazilFrame", "frazilLatent", "frazilFrameFile"})
    series.set(Column(label));
  for (int j = 0; j < count; ++j) {
    const std::vector<double> values = coordinates_along(landscape, j);
    rows.set_numbers(formatted("frazilLatent{}", j + 1), std::vector<float>(values.begin(), values.end()));
    const Volume component = class_output_map(maps.components[j], particles.set);
    write_numbered_map(job, "component", j, "The change of the map for one standard deviation of coordinate",
                       component);
    report.section(formatted("Component {}", j + 1));
    report.histogram({.title = formatted("Coordinate {}", j + 1),
                      .x = {"Standard deviations"},
                      .count_label = "Particles",
                      .values = values});
    report.gallery(difference_gallery("Its change of the map", component));
    report.gallery(write_frames(job, particles.set, j, values, maps, series));
    job.progress().advance(1);
  }
  write_star(job.output("series") / "series.star", std::span(&series, 1));
}

}  // namespace frazil
