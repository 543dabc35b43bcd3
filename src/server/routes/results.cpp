// Tables, maps and classes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "formats/table_export.hpp"
#include "host/system_files.hpp"
#include "jobs/picks_input.hpp"
#include "jobs/report/html.hpp"
#include "jobs/report/key_picture.hpp"
#include "jobs/stored_classes.hpp"
#include "methods/maps/resample.hpp"
#include "server/accounts/secrets.hpp"
#include "server/outputs.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;

const Table& chosen_block(const Call& call, std::span<const Table> blocks) {
  const auto rank = [](const Table& block) { return std::pair(block.name != "optics", block.rows()); };
  const Table* block = blocks.empty() ? nullptr : &*std::ranges::max_element(blocks, {}, rank);
  if (call.query.contains("block")) block = find_block(blocks, call.query["block"].get<std::string>());
  if (block == nullptr) not_found(call.query.value("block", "the first"), "block of this table");
  return *block;
}

Table chosen_part(const Call& call, const Table& block, std::size_t most_values) {
  const std::size_t first = std::min(call.query.value("offset", std::size_t{0}), block.rows());
  std::vector<std::size_t> rows(std::min(call.query.value("limit", block.rows()), block.rows() - first));
  std::iota(rows.begin(), rows.end(), first);
  std::vector<std::string> labels = split_at(call.query.value("columns", ""), ", ");
  if (labels.empty()) std::ranges::transform(block.columns(), std::back_inserter(labels), &Column::name);
  if (rows.size() * labels.size() > most_values) {
    throw InputError(block.source, "has more than " + std::to_string(most_values) + " values",
                     "Ask for some columns or rows at a time, or download the file.");
  }
  Table part(block.name);
  part.source = block.source;
  for (const std::string& label : labels) part.set(block.column(label).select(rows));
  return part;
}

/// Numbers if all of them are, and if JSON's readers can hold them.
Json cells_json(const Column& column) {
  Json cells = Json::array();
  for (std::size_t row = 0; row < column.size() && !column.name().ends_with("Uid"); ++row) {
    const std::optional<double> number = column.number(row);
    const std::optional<std::int64_t> integer = column.integer(row);
    if (!number || (column.id(row) && *number > 0x1p53)) break;
    cells.push_back(integer ? Json(*integer) : Json(*number));
  }
  if (cells.size() == column.size()) return cells;
  cells.clear();
  for (std::size_t row = 0; row < column.size(); ++row) cells.push_back(column.text(row));
  return cells;
}

Response get_table(Call& call) {
  constexpr std::size_t kMostInJson = 5'000'000, kMostValues = 100'000'000, kMostBytes = 2'000'000'000;
  fs::path file = output_file(call);
  if (is_directory(file)) file /= call.path.at("output") + ".star";
  const std::shared_ptr<const std::vector<Table>> blocks = star_blocks(file);
  const Table& block = chosen_block(call, *blocks);
  const std::string format = call.query.value("format", "json");
  const Table part = chosen_part(call, block, format == "json" ? kMostInJson : kMostValues);
  const std::string name = call.path.at("job") + "_" + call.path.at("output") + "." + format;
  if (format == "csv") return download({.type = "text/csv; charset=utf-8", .body = csv_text(part)}, name);
  if (format == "npy") return download({.body = npy_bytes(part, kMostBytes)}, name);
  Json names = Json::array(), columns = Json::object();
  for (const Table& one : *blocks) names.push_back(one.name);
  for (const Column& column : part.columns()) columns[column.name()] = cells_json(column);
  return json_response(
      {{"block", block.name}, {"blocks", names}, {"rows", block.rows()}, {"columns", std::move(columns)}});
}

Response get_map(Call& call) {
  constexpr int kWidest = 1024;
  const fs::path file = output_file(call);
  if (file.extension() == ".mrcs") return file_response(file);
  if (file.extension() != ".mrc") throw InputError(file, "is no map", "Download it as a file.");
  const MrcReader reader(file);
  const Shape shape = reader.header().shape();
  const int size = call.query.value("size", shape.nx);
  if (shape.nx <= size || shape != Shape::cube(shape.nx)) return file_response(file);
  if (shape.nx > kWidest)
    throw InputError(file, "is over 1,024 voxels wide", "Download it, or crop it with edit-map.");

  static std::mutex one_at_a_time;  // It takes several times the map's memory.
  const std::scoped_lock lock(one_at_a_time);
  const Volume map = fourier_resize(reader.read_volume(), size - size % 2);
  const FenceScope none(nullptr);
  const fs::path copy = call.service.instance.part("previews") / (random_text(8) + ".mrc");
  write_volume(copy, map, {.origin = reader.header().placement.origin, .voxel_size = {}});
  Response response = download({.file = std::make_shared<InputFile>(copy)}, file.filename());
  fs::remove(copy);
  return response;
}

Picture middle_of(const Picture& square, double share) {
  const int margin = static_cast<int>((square.width - 1) * (1 - share) / 2), side = square.width - 2 * margin;
  Picture middle{side, side};
  for (std::ptrdiff_t y = margin; y < margin + side; ++y)
    std::copy_n(square.values.begin() + y * square.width + margin, side, std::back_inserter(middle.values));
  return middle;
}

std::shared_ptr<const std::vector<StoredClass>> classes_of(const Call& call) {
  constexpr double kRoomRoundClass = 1.4;  // diameters
  static Memo<std::vector<StoredClass>> memo(200'000'000);
  const fs::path folder = call.job_folder();
  if (!exists(folder / "classes.mrcs")) not_found(call.path.at("job"), "finished 2D classification");
  const fs::path stack = folder / "classes.mrcs";
  return memo.get(stack, "", [&] {
    std::vector<StoredClass> classes = read_stored_classes(folder);
    const MrcHeader header = MrcReader(stack).header();
    const double diameter = earlier_diameter({stack, call.entry->root, ""}).value_or(INFINITY);
    const double share = std::fmin(1, kRoomRoundClass * diameter / (header.pixel_size() * header.stored.nx));
    for (StoredClass& one : classes) one.average = middle_of(one.average, share);
    return classes;
  });
}

Response list_classes(Call& call) {
  const std::shared_ptr<const std::vector<StoredClass>> all = classes_of(call);
  Json classes = Json::array();
  for (const StoredClass& one : *all) {
    classes.push_back({{"number", one.number},
                       {"particles", one.particles},
                       {"score", one.score},
                       {"resolution", one.resolution},
                       {"remark", one.remark}});
  }
  return json_response(classes);
}

Response get_class_picture(Call& call) {
  const std::shared_ptr<const std::vector<StoredClass>> classes = classes_of(call);
  const auto found =
      std::ranges::find(*classes, index_in_path(call, "number", SIZE_MAX), &StoredClass::number);
  if (found == classes->end()) not_found(call.path.at("number"), "class of this job");
  return picture_response(call, "image/png", picture_png(found->average));
}

Response get_picture(Call& call) {
  constexpr std::size_t kLongestReport = 64'000'000;
  const fs::path report = call.job_folder() / kReportFile;
  if (!exists(report)) return {.status = 204};
  const std::string bytes =
      *picture_memo().get(report, "", [&] { return key_picture(InputFile(report).head(kLongestReport)); });
  return picture_response(call, bytes.starts_with("<svg") ? "image/svg+xml" : "image/png", bytes);
}

}  // namespace

Handlers results_routes() {
  return {{"getTable", {get_table}},
          {"getMap", {get_map}},
          {"listClasses", {list_classes}},
          {"getClassPicture", {get_class_picture}},
          {"getPicture", {get_picture}}};
}

}  // namespace frazil::server
