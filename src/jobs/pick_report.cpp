#include "jobs/pick_report.hpp"

#include <algorithm>

#include "compute/image_smoothing.hpp"
#include "core/format.hpp"
#include "jobs/map_report.hpp"
#include "methods/picking/quantile.hpp"

namespace frazil {
namespace {

constexpr int kOverlaySide = 800, kBins = 64;

/// Smoothed and levelled, between greys that leave white to the marks. What is `avoided` sets no greys.
Picture backdrop(const Volume& pixels, const Region& avoided, double scale, double diameter) {
  Volume image = local_mean(flattened(pixels, avoided, 1.5 * diameter), diameter / 25);
  std::vector<float> clear;
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (avoided[i] == 0) clear.push_back(image[i]);
  }
  const float low = quantile_of(clear, 0.003), range = std::max(quantile_of(clear, 0.997) - low, 1e-20F);
  // flattened() blanks what it leaves out, but the user has to see whether that was right.
  const Volume background = local_mean(pixels, 4 * diameter);
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (avoided[i] != 0) image[i] = (pixels[i] - background[i]) / 3;
  }
  image = rescale_image(image, image.pixel_size / scale);
  Picture picture{.width = image.shape().nx, .height = image.shape().ny, .black = 0.0F, .white = 1.3F};
  for (const float value : image) picture.values.push_back(std::clamp((value - low) / range, 0.0F, 1.0F));
  return picture;
}

void draw_circle(Picture& picture, Vec2 centre, double radius) {
  const int steps = static_cast<int>(10 * radius) + 8;
  for (int step = 0; step < steps; ++step) {
    const Vec2 point =
        centre + radius * Vec2{std::cos(2 * kPi * step / steps), std::sin(2 * kPi * step / steps)};
    const auto x = static_cast<int>(std::lround(point.x)), y = static_cast<int>(std::lround(point.y));
    if (x >= 0 && y >= 0 && x < picture.width && y < picture.height)
      picture.values[y * picture.width + x] = *picture.white;
  }
}

void hatch(Picture& picture, const Region& region, double scale) {
  constexpr int kPeriod = 12;
  for (int y = 0; y < picture.height; ++y) {
    for (int x = y % kPeriod; x < picture.width; x += kPeriod) {
      if (region(static_cast<int>(x / scale), static_cast<int>(y / scale)) != 0)
        picture.values[y * picture.width + x] = *picture.white;
    }
  }
}

HeatMap score_power_map(std::span<const FieldPicks> micrographs, std::string_view score_unit) {
  const auto [threshold, max_power] = median_limits(micrographs);
  std::vector<Pick> peaks;
  for (const FieldPicks& found : micrographs) {
    if (found.others.empty()) continue;
    peaks.insert(peaks.end(), found.picks.begin(), found.picks.end());
    peaks.insert(peaks.end(), found.others.begin(), found.others.end());
  }
  std::vector<float> scores(peaks.size()), powers(peaks.size());
  std::ranges::transform(peaks, scores.begin(), &Pick::score);
  std::ranges::transform(peaks, powers.begin(), &Pick::power);
  const double top_score = std::max({1.0, threshold + 1, 1.1 * quantile_of(scores, 0.999)});
  const double top_power = std::min(1.5 * max_power, 10.0 * std::max(1.0F, quantile_of(powers, 0.99)));
  HeatMap map{
      .title = "Score against power",
      .x = {.label = formatted("Score ({})", score_unit), .minimum = 0, .maximum = top_score},
      .y = {.label = "Power", .minimum = 0, .maximum = top_power},
      .columns = kBins,
      .rows = kBins,
      .values = std::vector<double>(std::size_t{kBins} * kBins),
      .value_label = "√Peaks",
      .caption = formatted("Empty ice lies at the lower left, and contamination at the top. The dashes "
                           "mark the median limits: picks have a score above {:.2f} and a power below "
                           "{:.2f}. --threshold and --max-power set them.",
                           threshold, max_power)};
  const auto bin = [](double share) { return static_cast<int>(std::clamp(share * kBins, 0.0, kBins - 1.0)); };
  for (const Pick& peak : peaks)
    ++map.values[bin(peak.power / top_power) * kBins + bin(peak.score / top_score)];
  for (double& value : map.values) value = std::sqrt(value);
  for (int i = 0; i < kBins; i += 2) {
    map.values[i * kBins + bin(threshold / top_score)] = NAN;
    map.values[bin(max_power / top_power) * kBins + i] = NAN;
  }
  return map;
}

}  // namespace

PickLimits median_limits(std::span<const FieldPicks> micrographs) {
  std::vector<float> thresholds(micrographs.size()), powers(micrographs.size());
  std::ranges::transform(micrographs, thresholds.begin(), &FieldPicks::threshold);
  std::ranges::transform(micrographs, powers.begin(), &FieldPicks::max_power);
  return {quantile_of(std::move(thresholds), 0.5), quantile_of(std::move(powers), 0.5)};
}

void report_pick_overlay(Report& report, Devices& devices, std::string_view name, const PickingImage& image,
                         const FieldPicks& found, const PickingGrid& grid, std::span<const Vec2> labels) {
  const double scale =
      std::min(3.0, 1.0 * kOverlaySide / std::max(image.pixels.shape().nx, image.pixels.shape().ny));
  const Region avoided = avoided_region(make_picking_field(devices, image, grid), grid, found.max_power);
  Picture picture = backdrop(image.pixels, avoided, scale, grid.diameter);
  hatch(picture, avoided, scale);
  const double radius = scale * grid.diameter / (2 * grid.pixel_size());
  for (const Pick& pick : found.picks) draw_circle(picture, scale * Vec2{pick.x, pick.y}, radius);
  for (const Vec2 label : labels) {
    for (const double dot : {0.5, 1.5, 2.5}) draw_circle(picture, scale * label, dot);
  }
  report.picture(
      name, picture,
      formatted("{} picks{}. Hatching marks what was taken for contamination or carbon.", found.picks.size(),
                labels.empty() ? "" : formatted(", and {} labels as dots", labels.size())));
}

void report_blobs(Report& report, std::span<const Blob> blobs) {
  ReportTable table{
      .title = "Shapes tried",
      .header = {"Shape", "Size (Å)", "Evidence"},
      .caption =
          "The evidence is how much better than noise the shape explains a sample of the micrographs."};
  for (const Blob& blob : blobs) {
    table.rows.push_back({blob.shape_name(), formatted("{:.0f} × {:.0f}", blob.length, blob.width),
                          formatted("{:.0f}", blob.evidence.log_ratio)});
  }
  report.table(table);
}

void report_pick_templates(Report& report, std::span<const Volume> templates) {
  constexpr std::size_t kShown = 40;
  Gallery gallery{
      .title = "Templates", .columns = 10, .caption = "Each is tried in all rotations, and mirrored."};
  for (std::size_t i = 0; i < templates.size(); i += 1 + (templates.size() - 1) / kShown)
    gallery.pictures.push_back(to_picture(templates[i], std::to_string(i + 1)));
  report.gallery(gallery);
}

void report_pick_statistics(Report& report, std::span<const FieldPicks> micrographs,
                            std::string_view score_unit) {
  report.heat_map(score_power_map(micrographs, score_unit));
  Series counts{.style = SeriesStyle::kPoints};
  for (const FieldPicks& found : micrographs) {
    counts.x.push_back(static_cast<double>(counts.x.size() + 1));
    counts.y.push_back(static_cast<double>(found.picks.size()));
  }
  report.plot({.title = "Picks on each micrograph",
               .x = {.label = "Micrograph", .scale = AxisScale::kCount},
               .y = {.label = "Picks", .scale = AxisScale::kCount, .minimum = 0},
               .series = {std::move(counts)}});
}

}  // namespace frazil
