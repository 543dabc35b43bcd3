// Micrographs and the picks on them, for curating and picking.
#include <algorithm>
#include <cmath>

#include "compute/image_smoothing.hpp"
#include "core/format.hpp"
#include "engine/catalog/lineage.hpp"
#include "formats/exposure_table.hpp"
#include "formats/mrc.hpp"
#include "formats/path_search.hpp"
#include "formats/star.hpp"
#include "jobs/curation/curation.hpp"
#include "jobs/picks_input.hpp"
#include "jobs/report/html.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/extraction/binning.hpp"
#include "server/micrographs.hpp"
#include "server/outputs.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;
constexpr auto kKind = ExposureKind::kMicrographs;
constexpr const char *kName = "rlnMicrographName", *kScore = "rlnAutopickFigureOfMerit",
                     *kPower = "frazilPickPower";

struct Micrographs {
  std::string source;
  MicrographTable all;
};

Micrographs micrographs_of(const Call& call) {
  static Memo<ExposureTable> memo(200'000'000);
  Catalog catalog = call.catalog();
  const std::string source = nearest_source(catalog, call.job(), DataKind::kMicrographs, "micrographs");
  if (source.empty()) not_found(call.path.at("job"), "job with micrographs, nor does it follow one");
  const fs::path file = output_file(call, source);
  return {source, {file, memo.get(file, "", [&] { return read_exposure_table(file, kKind); })}};
}

struct Micrograph {
  std::string name;
  fs::path file;
  double pixel_size = 0;
};

Micrograph micrograph_of(const Call& call, const MicrographTable& all) {
  const Table& rows = all.table->rows;
  const std::size_t row = index_in_path(call, "row", rows.rows());
  const std::string name = rows.text(kName, row);
  const std::optional<fs::path> file = PathSearch(all.file, call.entry->root).find(name);
  if (!file)
    throw HttpError(404, name, "was not found where you may read", "Restore it, or use a relocate job.");
  const auto group = static_cast<std::size_t>(rows.integer("rlnOpticsGroup", row) - 1);
  return {name, *file, all.table->optics.number(exposure_pixel_label(kKind), group)};
}

Response list_micrographs(Call& call) {
  const auto [source, all] = micrographs_of(call);
  const Table& rows = all.table->rows;
  return json_response({{"source", source},
                        {"names", rows.texts(kName)},
                        {"ids", rows.texts(kUidLabel)},
                        {"measures", measures_json(rows)}});
}

struct Picks {
  Table rows;
  std::map<std::string, std::vector<std::size_t>> by_micrograph;

  double number(const char* label, std::size_t row) const {
    const Column* column = rows.find(label);
    return column == nullptr ? NAN : column->number(row).value_or(NAN);
  }
};

/// Its picks or else its particles; empty if it has neither.
std::string picks_source(const Call& call) {
  Catalog catalog = call.catalog();
  const std::vector<Output> outputs = outputs_of(catalog, call.job());
  for (const char* name : {"picks", "particles"}) {
    if (std::ranges::count(outputs, name, &Output::name) > 0) return job_name(call.job()) + "." + name;
  }
  return "";
}

std::shared_ptr<const Picks> picks_in(const fs::path& file) {
  static Memo<Picks> memo(500'000'000);
  return memo.get(file, "", [&] {
    Picks picks;
    const std::vector<Table> blocks = read_star(file);
    const auto block =
        std::ranges::find_if(blocks, [](const Table& one) { return one.has("rlnCoordinateX"); });
    if (block == blocks.end() || !block->has(kName)) return picks;
    for (const char* label : {"rlnCoordinateX", "rlnCoordinateY", kScore, kPower}) {
      if (block->has(label)) picks.rows.set(block->column(label));
    }
    const Column& names = block->column(kName);
    for (std::size_t row = 0; row < names.size(); ++row) picks.by_micrograph[names.text(row)].push_back(row);
    return picks;
  });
}

Json values_json(const Picks& picks, const char* label, std::span<const std::size_t> rows) {
  Json values = Json::array();
  for (const std::size_t row : rows) values.push_back(picks.number(label, row));
  return values;
}

Response get_micrograph(Call& call) {
  const MicrographTable all = micrographs_of(call).all;
  const std::string source = picks_source(call);
  return micrograph_response(call, all, source.empty() ? fs::path() : output_file(call, source));
}

std::string draw(const Micrograph& micrograph, int size, double blur) {
  constexpr std::size_t kMostPixels = std::size_t{1} << 28U;
  const MrcReader reader(micrograph.file);
  const Shape shape = Shape{reader.header().stored.nx, reader.header().stored.ny, 1};
  if (shape.size() > kMostPixels) throw InputError(micrograph.file, "has over 268 million pixels", "Bin it.");
  Volume image(shape, micrograph.pixel_size);
  reader.read_section(0, image.section(0));
  const auto [shorter, longer] = std::minmax(shape.nx, shape.ny);
  image = bin_image(image, std::min(shorter, (longer + size - 1) / size));
  if (blur > image.pixel_size / 2) image = local_mean(std::move(image), blur);
  return picture_png({image.shape().nx, image.shape().ny, {image.begin(), image.end()}});
}

Response get_micrograph_picture(Call& call) {
  return micrograph_picture_response(call, micrographs_of(call).all);
}

Response sample_picks(Call& call) {
  constexpr std::size_t kMost = 50'000;
  const std::string source = picks_source(call);
  if (source.empty()) not_found(call.path.at("job"), "job with picks or particles");
  const fs::path file = output_file(call, source);
  const std::shared_ptr<const Picks> picks = picks_in(file);
  std::vector<std::size_t> rows(std::min(picks->rows.rows(), kMost));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i * picks->rows.rows() / rows.size();
  return json_response({{"source", source},
                        {"count", picks->rows.rows()},
                        {"diameter", earlier_diameter({file, call.entry->root, ""}).value_or(NAN)},
                        {"score", values_json(*picks, kScore, rows)},
                        {"power", values_json(*picks, kPower, rows)}});
}

}  // namespace

Json measures_json(const Table& rows) {
  Json measures = Json::array();
  for (const Assessment& one : read_measures(rows)) {
    if (!rows.has(one.measure.label)) continue;  // No expression could name it.
    Json& measure = measures.emplace_back(
        Json{{"label", one.measure.label}, {"name", one.measure.name}, {"unit", one.measure.unit}});
    measure["values"] = one.values;
  }
  return measures;
}

Response micrograph_response(const Call& call, const MicrographTable& all, const fs::path& picks_file) {
  const Micrograph micrograph = micrograph_of(call, all);
  const Shape shape = MrcReader(micrograph.file).header().stored;
  const auto picks = picks_file.empty() ? std::make_shared<const Picks>() : picks_in(picks_file);
  const auto found = picks->by_micrograph.find(micrograph.name);
  std::span<const std::size_t> rows;
  if (found != picks->by_micrograph.end()) rows = found->second;
  return json_response({{"name", micrograph.name},
                        {"width", shape.nx},
                        {"height", shape.ny},
                        {"pixel_size", micrograph.pixel_size},
                        {"picks",
                         {{"x", values_json(*picks, "rlnCoordinateX", rows)},
                          {"y", values_json(*picks, "rlnCoordinateY", rows)},
                          {"score", values_json(*picks, kScore, rows)},
                          {"power", values_json(*picks, kPower, rows)}}}});
}

Response micrograph_picture_response(const Call& call, const MicrographTable& all) {
  const Micrograph micrograph = micrograph_of(call, all);
  const int size = call.query.value("size", 1024);
  const double blur = call.query.value("blur", 0.0);
  const std::string variant = formatted("{} {} {}", size, blur, micrograph.pixel_size);
  return picture_response(call, "image/png", *picture_memo().get(micrograph.file, variant, [&] {
    return draw(micrograph, size, blur);
  }));
}

Handlers micrographs_routes() {
  return {{"listMicrographs", {list_micrographs}},
          {"getMicrograph", {get_micrograph}},
          {"getMicrographPicture", {get_micrograph_picture}},
          {"samplePicks", {sample_picks}}};
}

}  // namespace frazil::server
