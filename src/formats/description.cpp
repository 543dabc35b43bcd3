#include "formats/description.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "formats/camera_description.hpp"
#include "formats/cryosparc.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/exposure_table.hpp"
#include "formats/file_kind.hpp"
#include "formats/fsc_xml.hpp"
#include "formats/model.hpp"
#include "formats/particle_columns.hpp"
#include "formats/path_search.hpp"
#include "formats/pick_files.hpp"
#include "formats/picker_file.hpp"
#include "formats/stack_set.hpp"
#include "formats/star.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

constexpr std::array kFileLabels = {
    "rlnMicrographName",     "rlnMicrographMovieName",   "rlnMicrographGainName",
    "rlnMicrographMetadata", "rlnMicrographCoordinates", "rlnMtfFileName",
    "rlnMaskName",           "rlnUnfilteredMapHalf1",    "rlnUnfilteredMapHalf2"};

struct Key {
  const char* name;
  const char* label;
};

constexpr std::array kOpticsKeys = {Key{"pixel_size_A", "rlnImagePixelSize"}, Key{"box", "rlnImageSize"},
                                    Key{"voltage_kV", "rlnVoltage"}, Key{"cs_mm", "rlnSphericalAberration"},
                                    Key{"amplitude_contrast", "rlnAmplitudeContrast"}};
constexpr std::array kNumberKeys = {
    Key{"defocus_u_A", "rlnDefocusU"},           Key{"defocus_v_A", "rlnDefocusV"},
    Key{"defocus_angle_deg", "rlnDefocusAngle"}, Key{"phase_shift_deg", "rlnPhaseShift"},
    Key{"half_set", "rlnRandomSubset"},          Key{"class", "rlnClassNumber"}};
// Ids are texts, since JSON's readers round large numbers.
constexpr std::array kTextKeys = {Key{"uid", "frazilUid"}, Key{"micrograph_name", "rlnMicrographName"}};

Json to_json(Vec3 v) {
  return {v.x, v.y, v.z};
}

/// Null if it is no number.
Json number_at(const Table& table, const char* label, std::size_t row) {
  const Column& column = table.column(label);
  if (const auto whole = column.integer(row)) return *whole;
  const std::optional<double> value = column.number(row);
  return value ? Json(*value) : Json();
}

class Describer : public Progress {
 public:
  Describer(const fs::path& path, const DescriptionOptions& options)
      : path_(path), max_rows_(options.max_rows), search_(path, options.root) {}

  Json describe() {
    const FileKind kind = identify_file(path_);
    json_ = {{"version", kVersion}, {"file", path_.string()}, {"format", file_kind_name(kind)}};
    if (holds_picks(path_, kind)) describe_picks();
    if (kind == FileKind::kUnknown && !json_.contains("n_picks")) {
      throw InputError(path_, "is " + std::string(file_kind_phrase(kind)),
                       "See `frazil inspect --help` for the kinds that it does.");
    }
    if (kind == FileKind::kMrc) describe_mrc();
    if (kind == FileKind::kStar) describe_star();
    if (kind == FileKind::kCs) describe_dataset();
    if (kind == FileKind::kCsg) describe_group();
    if (kind == FileKind::kPdb || kind == FileKind::kMmcif) describe_model();
    if (kind == FileKind::kFscXml) describe_fsc();
    if (kind == FileKind::kPicker) describe_picker();
    json_.update(describe_camera_file(path_, kind, max_rows_));
    for (const char* key : {"movie", "gain", "defects"}) {
      if (json_.contains(key)) find_companion(json_[key].get<std::string>());
    }
    json_["missing"] = missing_;
    json_["problems"] = problems_;
    return std::move(json_);
  }

  void warn(std::string_view message) override { problems_.emplace_back(message); }

 private:
  /// Notes what would stop a job, and goes on.
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const InputError& error) {
      if (std::ranges::count(problems_, error.what()) == 0) warn(error.what());
    }
  }

  std::optional<fs::path> find_companion(const std::string& name) {
    std::optional<fs::path> file = search_.find(name);
    if (!file && !name.empty()) missing_.insert(name.substr(name.starts_with('>') ? 1 : 0));
    return file;
  }

  void find_companions(const Table& table) {
    for (const char* label : kFileLabels) {
      const Column* column = table.find(label);
      std::set<std::string> names;
      std::string previous, name;
      for (std::size_t row = 0; column != nullptr && row < column->size(); ++row, previous.swap(name)) {
        name.clear();
        column->append_text(row, name);
        if (name != previous) names.insert(name);
      }
      for (const std::string& each : names) find_companion(each);
    }
  }

  void describe_mrc() {
    const MrcReader reader(path_);
    const MrcHeader& header = reader.header();
    const Shape shape = header.shape();
    json_.update({{"nx", shape.nx},
                  {"ny", shape.ny},
                  {"nz", shape.nz},
                  {"pixel_size_A", header.pixel_size()},
                  {"voxel_size_A", to_json(header.placement.voxel_size)},
                  {"origin_A", to_json(header.placement.origin)},
                  {"cell_angles_deg", to_json(header.placement.cell_angles)},
                  {"mode", header.mode},
                  {"pixel_type", pixel_type_name(header.type)},
                  {"byte_order", header.big_endian ? "big" : "little"},
                  {"axis_order", {header.axes[0] + 1, header.axes[1] + 1, header.axes[2] + 1}},
                  {"space_group", header.space_group},
                  {"extended_header_bytes", header.extended_bytes},
                  {"compression", compression_name(header.compression)}});
    measure_pixels(reader);
  }

  /// The header's own statistics are often stale. A huge file is sampled, to answer within seconds.
  void measure_pixels(const MrcReader& reader) {
    constexpr std::size_t kMaxPixels = std::size_t{1} << 29U;
    const Shape stored = reader.header().stored;
    const std::size_t area = Shape{stored.nx, stored.ny, 1}.size(),
                      step = (stored.size() - 1) / kMaxPixels + 1;
    check_fits_memory(path_, area * sizeof(float));
    std::vector<float> section(area);
    PixelStatistics statistics;
    std::size_t measured = 0;
    for (std::size_t z = 0; z < static_cast<std::size_t>(stored.nz); z += step, ++measured) {
      reader.read_section(static_cast<int>(z), section);
      statistics.add(section);
    }
    json_.update({{"min", statistics.min()},
                  {"max", statistics.max()},
                  {"mean", statistics.mean()},
                  {"deviation", statistics.deviation()},
                  {"not_finite", statistics.not_finite()},
                  {"sections_measured", measured}});
  }

  void describe_model() {
    const std::vector<Atom> atoms = read_atoms(path_);
    Vec3 low = atoms[0].position, high = low;
    for (const Atom& atom : atoms) {
      const auto [x, y, z] = atom.position;
      low = {std::min(low.x, x), std::min(low.y, y), std::min(low.z, z)};
      high = {std::max(high.x, x), std::max(high.y, y), std::max(high.z, z)};
    }
    json_.update({{"n_atoms", atoms.size()},
                  {"centre_A", to_json(0.5 * (low + high))},
                  {"extent_A", to_json(high - low)}});
  }

  void describe_fsc() {
    const FscXml curve = read_fsc_xml(path_);
    json_.update({{"title", curve.title},
                  {"n_shells", curve.frequency.size()},
                  {"frequency_per_A", curve.frequency},
                  {"correlation", curve.correlation}});
  }

  void describe_star() {
    std::vector<Table> blocks = read_star(path_);
    for (const Table& block : blocks) {
      Json labels = Json::array();
      for (const Column& column : block.columns()) labels.push_back(column.name());
      json_["blocks"].push_back({{"name", block.name}, {"rows", block.rows()}, {"columns", labels}});
      find_companions(block);
    }
    for (const Table& block : blocks) count_exposures(block);
    if (holds_particles(blocks)) attempt([&] { describe_particles(make_particle_table(std::move(blocks))); });
  }

  void describe_picks() {
    const auto [format, table] = read_pick_file(path_, {}, *this);
    const std::vector<std::string> names = table.rows.texts("rlnMicrographName");
    listed_ = std::min(max_rows_, names.size());
    if (json_["format"] == file_kind_name(FileKind::kUnknown)) json_["format"] = format;
    json_.update({{"pick_format", format},
                  {"n_picks", names.size()},
                  {"n_micrographs", std::set(names.begin(), names.end()).size()},
                  {"rows_listed", listed_}});
    list("micrograph_name", [&](std::size_t row) { return names[row]; });
    list_tuples(table.rows, "coordinate_px", {"rlnCoordinateX", "rlnCoordinateY"});
    if (table.rows.has(kPickScoreLabel))
      list("score", [&](std::size_t row) { return number_at(table.rows, kPickScoreLabel, row); });
  }

  void describe_picker() {
    const PickerModel model = read_picker(path_);
    json_.update({{"picker_version", kPickerVersion},
                  {"diameter_A", model.diameter},
                  {"pixel_size_A", model.pixel_size},
                  {"threshold", model.threshold},
                  {"margin_A", model.margin},
                  {"bright", model.bright},
                  {"receptive_field_px", receptive_field(model.network.layers)},
                  {"n_weights", model.network.weights.size()}});
    for (const ConvLayer& layer : model.network.layers)
      json_["layers"].push_back(
          {{"size", layer.size}, {"stride", layer.stride}, {"channels", layer.outputs}});
  }

  void count_exposures(const Table& block) {
    if (block.is_list || block.has("rlnImageName") || block.has("rlnCoordinateX")) return;
    for (const ExposureKind kind : {ExposureKind::kMovies, ExposureKind::kMicrographs}) {
      if (block.has(exposure_label(kind))) json_[std::string("n_") + exposure_word(kind)] = block.rows();
    }
  }

  void describe_group() {
    const CsGroup group = read_cs_group(path_);
    json_["type"] = group.type;
    for (const CsResult& result : group.results) {
      json_["results"].push_back(
          {{"name", result.prefix}, {"file", result.metafile}, {"rows", result.items.value_or(0)}});
      find_companion(result.metafile);
    }
    if (group.type != "particle") return;
    json_["n_particles"] = group.results.front().items.value_or(0);
    if (missing_.empty()) attempt([&] { describe_cryosparc_particles(); });
  }

  void describe_dataset() {
    bool of_particles = false;
    {
      const RecordArray array(path_);
      json_["n_rows"] = array.rows();
      for (const RecordField& field : array.fields()) {
        json_["fields"].push_back(field.name);
        for (const char* prefix : {"blob/", "location/", "alignments"})
          of_particles |= field.name.starts_with(prefix);
      }
    }
    if (of_particles) attempt([&] { describe_cryosparc_particles(); });
  }

  void describe_cryosparc_particles() {
    const ParticleTable table = read_cryosparc(path_, {.skip_unknown_shifts = true}, *this);
    for (const fs::path& file : table.joined_files) {
      if (file != path_) json_["joined_files"].push_back(file.string());
    }
    find_companions(table.rows);
    describe_particles(table);
  }

  void describe_particles(const ParticleTable& table) {
    json_["n_particles"] = table.rows.rows();
    json_["has_poses"] = has_poses(table);
    json_["has_half_sets"] = table.rows.has("rlnRandomSubset");
    json_["has_defocus"] = table.rows.has("rlnDefocusU");
    const std::vector<int> groups = group_indices(table);
    std::vector<std::size_t> counts(table.optics.rows());
    for (const int group : groups) ++counts[group];
    for (std::size_t i = 0; i < counts.size(); ++i) {
      Json group = {{"name", table.optics.text("rlnOpticsGroupName", i)}, {"particles", counts[i]}};
      for (const Key& key : kOpticsKeys) {
        if (table.optics.has(key.label)) group[key.name] = number_at(table.optics, key.label, i);
      }
      json_["optics_groups"].push_back(group);
    }
    constexpr std::size_t kRowsChecked = 1000;
    std::vector<std::size_t> first(std::min(std::max(max_rows_, kRowsChecked), groups.size()));
    std::iota(first.begin(), first.end(), 0);
    const Table head = table.rows.select(first);
    attempt([&] { check_values(head); });
    listed_ = std::min(max_rows_, groups.size());
    json_["rows_listed"] = listed_;
    list_optics(table.optics, groups);
    attempt([&] { list_values(head); });
    if (table.rows.has("rlnImageName")) attempt([&] { list_images_of(table.rows); });
  }

  template <class Get>
  void list(const char* key, Get get) {
    Json values = Json::array();
    for (std::size_t row = 0; row < listed_; ++row) values.push_back(get(row));
    if (listed_ > 0) json_[key] = std::move(values);
  }

  void list_optics(const Table& optics, std::span<const int> groups) {
    list("optics_group_name",
         [&](std::size_t row) { return optics.text("rlnOpticsGroupName", groups[row]); });
    if (!optics.has("rlnImagePixelSize")) return;
    list("pixel_size_A",
         [&](std::size_t row) { return number_at(optics, "rlnImagePixelSize", groups[row]); });
  }

  void list_tuples(const Table& rows, const char* key, std::initializer_list<const char*> labels) {
    if (!std::ranges::all_of(labels, [&](const char* label) { return rows.has(label); })) return;
    list(key, [&](std::size_t row) {
      Json tuple = Json::array();
      for (const char* label : labels) tuple.push_back(number_at(rows, label, row));
      return tuple;
    });
  }

  void list_values(const Table& rows) {
    for (const Key& key : kNumberKeys) {
      if (rows.has(key.label))
        list(key.name, [&](std::size_t row) { return number_at(rows, key.label, row); });
    }
    for (const Key& key : kTextKeys) {
      if (rows.has(key.label)) list(key.name, [&](std::size_t row) { return rows.text(key.label, row); });
    }
    list_tuples(rows, "coordinate_px", {"rlnCoordinateX", "rlnCoordinateY"});
    list_tuples(rows, "origin_A", {"rlnOriginXAngst", "rlnOriginYAngst"});
    list_tuples(rows, "euler_rot_tilt_psi_deg", {"rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"});
    if (!json_.contains("euler_rot_tilt_psi_deg")) return;
    const std::vector<Pose> poses = read_poses(rows);
    list("matrix_A_row_major", [&](std::size_t row) {
      const auto& [a, b, c] = poses[row].rotation.rows;
      return Json{a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z};
    });
  }

  void list_images_of(const Table& rows) {
    const ImageList names = list_images(rows);
    json_["n_stacks"] = names.stacks.size();
    list("image_index_1based", [&](std::size_t row) { return names.images[row].index + 1; });
    list("image_path", [&](std::size_t row) { return names.stacks[names.images[row].stack]; });
    std::vector<fs::path> files;
    for (const std::string& name : names.stacks) {
      if (std::optional<fs::path> file = find_companion(name)) files.push_back(std::move(*file));
    }
    if (files.size() < names.stacks.size()) return;
    const StackSet stacks(std::move(files));
    check_image_indices(rows.source, names, stacks);
    list("image_mean", [&](std::size_t row) {
      const Shape shape = stacks.header(names.images[row].stack).stored;
      std::vector<float> pixels(Shape{shape.nx, shape.ny, 1}.size());
      stacks.read(names.images[row], pixels);
      return std::accumulate(pixels.begin(), pixels.end(), 0.0) / static_cast<double>(pixels.size());
    });
  }

  fs::path path_;
  std::size_t max_rows_, listed_ = 0;
  PathSearch search_;
  Json json_;
  std::set<std::string> missing_;
  std::vector<std::string> problems_;
};

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

/// Seven digits, which is all that a float holds; a long list gives its length.
std::string scalar_text(const Json& value) {
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_array()) return std::to_string(value.size());
  return value.is_number_float() ? format_number(value.get<float>()) : value.dump();
}

std::string line_text(const Json& value) {
  if (!value.is_structured()) return scalar_text(value);
  std::string line;
  for (const auto& item : value.items()) {
    line += line.empty() ? "" : ", ";
    line += (value.is_object() && item.key() != "name" ? item.key() + " " : "") + scalar_text(item.value());
  }
  return line;
}

}  // namespace

std::string describe_as_json(const fs::path& path, const DescriptionOptions& options) {
  // File names need not be UTF-8.
  return Describer(path, options).describe().dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string describe_as_text(const fs::path& path, const DescriptionOptions& options) {
  constexpr std::size_t kKeyWidth = 23, kMaxLines = 12;
  Json json = Describer(path, {.root = options.root, .max_rows = 0}).describe();
  for (const char* key : {"version", "rows_listed", "frequency_per_A", "correlation"}) json.erase(key);
  std::string text;
  const auto add_line = [&](std::string key, const std::string& value) {
    key.resize(kKeyWidth, ' ');
    text += key + value + "\n";
  };
  for (const auto& [key, value] : json.items()) {
    if (!value.is_array() || (!value.empty() && value[0].is_number())) {
      add_line(key, line_text(value));
      continue;
    }
    for (std::size_t i = 0; i < std::min(value.size(), kMaxLines); ++i)
      add_line(i == 0 ? key : "", line_text(value[i]));
    if (value.size() > kMaxLines)
      add_line("", "and " + std::to_string(value.size() - kMaxLines) + " more; --json lists them");
  }
  return text;
}

}  // namespace frazil
