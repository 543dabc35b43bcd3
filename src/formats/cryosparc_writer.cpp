#include "formats/cryosparc_writer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <sstream>
#include <unordered_map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "formats/cryosparc.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/file.hpp"
#include "formats/image_names.hpp"
#include "formats/particle_columns.hpp"
#include "formats/record_writer.hpp"

namespace frazil {
namespace {

/// What CryoSPARC measures beside a pose. A result must have all its fields, so these hold zeros.
constexpr std::array kAlignmentMeasures{"error",     "error_min", "resid_pow", "slice_pow", "image_pow",
                                        "cross_cor", "alpha_min", "weight",    "pose_ess",  "shift_ess"};
/// The optics columns that have a field of CryoSPARC's.
constexpr std::array kSharedOptics{"rlnOpticsGroup",        "rlnVoltage",        "rlnSphericalAberration",
                                   "rlnAmplitudeContrast",  "rlnImagePixelSize", "rlnImageSize",
                                   "rlnImageDimensionality"};

/// Reads `[1.5,0]`, as read_cryosparc() keeps a field of several values. What is not there is 0.
double listed_number(const Column* column, std::size_t row, std::size_t item) {
  if (column == nullptr) return 0;
  std::string text = column->text(row);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  std::istringstream items(text);
  for (std::size_t i = 0; i <= item; ++i) {
    if (!std::getline(items, text, ',')) return 0;
  }
  return parse_number(text).value_or(0);
}

/// The fields refer to this object, so it stays where it is.
class Exporter {
 public:
  Exporter(const ParticleTable& table, const CryosparcExport& options, Progress& progress)
      : table_(table), rows_(table.rows), options_(options), progress_(progress) {
    records_.add_uint64("uid", [this](std::size_t row) { return particle(row).uid; });
    add_images();
    add_ctf();
    add_aberrations();
    add_alignments();
    if (rows_.has("rlnCoordinateX") && rows_.has("rlnCoordinateY")) add_locations();
    add_own_fields();
  }
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  Exporter(Exporter&&) = delete;
  Exporter& operator=(Exporter&&) = delete;
  ~Exporter() = default;

  const RecordWriter& records() const { return records_; }

 private:
  const Particle& particle(std::size_t row) const { return set_.particles[row]; }
  const OpticsGroup& optics(std::size_t row) const { return set_.optics[particle(row).group]; }
  const Column* kept(const std::string& field) const { return rows_.find(kept_cryosparc_label(field)); }

  void add_real(std::string name, std::function<double(std::size_t)> value) {
    records_.add_float32(std::move(name), 1,
                         [value = std::move(value)](std::size_t row, std::size_t) { return value(row); });
  }
  void add_constant(std::string name, double value) {
    add_real(std::move(name), [value](std::size_t) { return value; });
  }
  void add_whole(std::string name, std::function<std::int64_t(std::size_t)> value) {
    records_.add_uint32(std::move(name), 1, [value = std::move(value)](std::size_t row, std::size_t) {
      return static_cast<std::uint32_t>(value(row));
    });
  }

  void add_images() {
    images_ = list_images(rows_);
    for (std::string& stack : images_.stacks) stack = options_.stack_path(stack);
    records_.add_text("blob/path",
                      [this](std::size_t row) { return images_.stacks[images_.images[row].stack]; });
    add_whole("blob/idx", [this](std::size_t row) { return images_.images[row].index; });
    records_.add_uint32("blob/shape", 2, [this](std::size_t row, std::size_t) { return optics(row).box; });
    add_real("blob/psize_A", [this](std::size_t row) { return optics(row).pixel_size; });
    add_real("blob/sign", [dark = rows_.find(kInvertedLabel)](std::size_t row) {
      return dark != nullptr && dark->integer(row).value_or(0) != 0 ? 1 : -1;
    });
    records_.add_uint64("blob/import_sig", [](std::size_t) { return 0; });
  }

  void add_ctf() {
    records_.add_text("ctf/type", [](std::size_t) { return "imported"; });
    add_whole("ctf/exp_group_id", [this](std::size_t row) { return particle(row).group; });
    for (const auto& [name, member] : {std::pair{"ctf/accel_kv", &OpticsGroup::voltage_kv},
                                       {"ctf/cs_mm", &OpticsGroup::spherical_aberration_mm},
                                       {"ctf/amp_contrast", &OpticsGroup::amplitude_contrast}})
      add_real(name, [this, value = member](std::size_t row) { return optics(row).*value; });
    for (const auto& [name, member] : {std::pair{"ctf/df1_A", &Ctf::defocus_u},
                                       {"ctf/df2_A", &Ctf::defocus_v},
                                       {"ctf/df_angle_rad", &Ctf::defocus_angle},
                                       {"ctf/phase_shift_rad", &Ctf::phase_shift},
                                       {"ctf/scale", &Ctf::scale},
                                       {"ctf/bfactor", &Ctf::bfactor}}) {
      const double unit = std::string_view(name).ends_with("_rad") ? radians(1) : 1;
      add_real(name,
               [this, unit, value = member](std::size_t row) { return unit * (particle(row).ctf.*value); });
    }
    add_constant("ctf/scale_const", 1);
  }

  /// Where a group has no value of its own, one that came from CryoSPARC goes back as it came.
  template <std::size_t kCount>
  bool add_aberration(const std::string& name, std::array<double, kCount> (*of_group)(const OpticsGroup&)) {
    std::vector<std::array<double, kCount>> own(set_.optics.size());
    if (of_group != nullptr) std::ranges::transform(set_.optics, own.begin(), of_group);
    const auto is_set = [](const std::array<double, kCount>& values) {
      return values != std::array<double, kCount>{};
    };
    records_.add_float32(name, kCount, [=, this, column = kept(name)](std::size_t row, std::size_t item) {
      const std::array<double, kCount>& values = own[particle(row).group];
      return is_set(values) ? values.at(item) : listed_number(column, row, item);
    });
    return std::ranges::any_of(own, is_set);
  }

  void add_aberrations() {
    add_aberration<2>("ctf/shift_A", nullptr);
    const bool has_tilt = add_aberration<2>("ctf/tilt_A", [](const OpticsGroup& group) {
      constexpr double kAngstromPerMillimetre = 1e7, kMilli = 1e-3;
      const Vec2 tilt =
          group.spherical_aberration_mm * kAngstromPerMillimetre * kMilli * group.beam_tilt_mrad;
      return std::array{tilt.x, tilt.y};
    });
    add_aberration<2>("ctf/trefoil_A", nullptr);
    add_aberration<4>("ctf/tetra_A", nullptr);
    const bool has_stretch = add_aberration<4>("ctf/anisomag", [](const OpticsGroup& group) {
      const Mat2 matrix = inverse(group.magnification);
      return std::array{matrix.xx - 1, matrix.xy, matrix.yx, matrix.yy - 1};
    });
    if (has_tilt || has_stretch) {
      progress_.warn(
          "Beam tilt and magnification were converted by rules that have not been checked against "
          "CryoSPARC. Refine them again there.");
    }
    const auto has_terms = [](const OpticsGroup& group) {
      const auto is_set = [](double term) { return term != 0; };
      return std::ranges::any_of(group.odd_zernike, is_set) ||
             std::ranges::any_of(group.even_zernike, is_set);
    };
    if (std::ranges::any_of(set_.optics, has_terms))
      progress_.warn("CryoSPARC has no fields for the Zernike terms. Refine the aberrations again there.");
    if (std::ranges::any_of(set_.optics,
                            [](auto& one) { return one.ctf_premultiplied || one.phase_flipped; }))
      progress_.warn(
          "The images are phase-flipped or multiplied by their CTF, which CryoSPARC cannot be told.");
  }

  /// Programs write zeros for the first two angles of a 2D classification.
  bool has_3d_poses() const {
    return has_poses(table_) && std::ranges::any_of(set_.particles, [](const Particle& one) {
             return one.pose.rotation.rows[2].z != 1;
           });
  }

  void add_alignments() {
    is_3d_ = has_3d_poses();
    if (!is_3d_ && !rows_.has("rlnAnglePsi") && !rows_.has("rlnOriginXAngst") && !rows_.has("rlnClassNumber"))
      return;
    const std::string prefix = is_3d_ ? "alignments3D/" : "alignments2D/";
    add_whole(prefix + "split", [this](std::size_t row) { return particle(row).half; });
    records_.add_float32(prefix + "shift", 2, [this](std::size_t row, std::size_t item) {
      return (item == 0 ? particle(row).pose.origin.x : particle(row).pose.origin.y) / optics(row).pixel_size;
    });
    records_.add_float32(prefix + "pose", is_3d_ ? 3 : 1, [this](std::size_t row, std::size_t item) {
      const Mat3& rotation = particle(row).pose.rotation;
      if (!is_3d_) return std::atan2(rotation.rows[0].y, rotation.rows[0].x);
      const Vec3 pose = rotation_vector(transposed(rotation));
      return std::array{pose.x, pose.y, pose.z}.at(item);
    });
    add_real(prefix + "psize_A", [this](std::size_t row) { return optics(row).pixel_size; });
    for (const char* measure : kAlignmentMeasures) add_constant(prefix + measure, 0);
    for (const char* measure : {"alpha", "class_posterior", "class_ess"}) add_constant(prefix + measure, 1);
    add_whole(prefix + "class", [classes = rows_.find("rlnClassNumber")](std::size_t row) {
      return classes == nullptr ? 0 : std::max<std::int64_t>(classes->integer(row).value_or(1), 1) - 1;
    });
  }

  /// Fractions need the micrograph's size. With a stand-in they at least give the same coordinates again.
  void complete_shapes() {
    constexpr double kLongestSide = 1 << 20;
    const auto side = [&](double length) {
      return static_cast<int>(std::fmin(std::fmax(length, 0), kLongestSide));
    };
    const Column* shapes = kept("location/micrograph_shape");
    Shape reach{1, 1, 1};
    for (std::size_t row = 0; row < hosts_.size(); ++row) {
      Shape& shape = micrographs_[hosts_[row]].shape;
      if (shape.size() == 0)
        shape = {side(listed_number(shapes, row, 1)), side(listed_number(shapes, row, 0)), 1};
      reach = {std::max(reach.nx, side(x_[row]) + 1), std::max(reach.ny, side(y_[row]) + 1), 1};
    }
    std::size_t unknown = 0;
    for (ExportedMicrograph& micrograph : micrographs_) {
      if (micrograph.shape.size() > 0) continue;
      if (options_.flip_y) {
        throw InputError("--flip-y", "needs the height of " + micrograph.path + ", which was not found",
                         "Give it with --micrograph-size.");
      }
      micrograph.shape = reach;
      ++unknown;
    }
    if (unknown == 0) return;
    add_whole(kOwnStandInField, [](std::size_t) { return 1; });
    progress_.warn(
        formatted("{} of the {} micrographs were not found, so locations are fractions of {} × {} pixels, "
                  "which is as far "
                  "as they reach. To extract them again in CryoSPARC, export with --micrograph-size.",
                  unknown, micrographs_.size(), reach.nx, reach.ny));
  }

  void add_locations() {
    x_ = rows_.numbers("rlnCoordinateX");
    y_ = rows_.numbers("rlnCoordinateY");
    const Column* names = rows_.find("rlnMicrographName");
    std::unordered_map<std::string, std::size_t> known;
    for (std::size_t row = 0; row < rows_.rows(); ++row) {
      const auto [entry, is_new] = known.try_emplace(names == nullptr ? "" : names->text(row), known.size());
      if (is_new) micrographs_.push_back(options_.micrograph(entry->first));
      hosts_.push_back(entry->second);
    }
    complete_shapes();
    const auto shape = [this](std::size_t row) { return micrographs_[hosts_[row]].shape; };
    records_.add_uint64("location/micrograph_uid",
                        [this, ids = kept("location/micrograph_uid")](std::size_t row) {
                          return (ids == nullptr ? std::nullopt : ids->id(row))
                              .value_or(hash_text(micrographs_[hosts_[row]].path));
                        });
    add_whole("location/exp_group_id", [this](std::size_t row) { return particle(row).group; });
    records_.add_text("location/micrograph_path",
                      [this](std::size_t row) { return micrographs_[hosts_[row]].path; });
    records_.add_uint32("location/micrograph_shape", 2, [shape](std::size_t row, std::size_t item) {
      return item == 0 ? shape(row).ny : shape(row).nx;
    });
    add_real("location/center_x_frac", [this, shape](std::size_t row) { return x_[row] / shape(row).nx; });
    add_real("location/center_y_frac", [this, shape](std::size_t row) {
      return (options_.flip_y ? shape(row).ny - 1 - y_[row] : y_[row]) / shape(row).ny;
    });
    add_constant("location/min_dist_A", 0);
  }

  void add_own_fields() {
    add_whole(kOwnVersionField, [](std::size_t) { return kOwnFieldsVersion; });
    if (!is_3d_ && rows_.has("rlnRandomSubset"))
      add_whole(kOwnSplitField, [this](std::size_t row) { return particle(row).half; });
    for (const Column& column : table_.optics.columns()) {
      if (std::ranges::count(kSharedOptics, column.name()) > 0 || !is_plain_label(column.name())) continue;
      records_.add_text(kOwnOpticsPrefix + column.name(),
                        [this, &column](std::size_t row) { return column.text(particle(row).group); });
    }
  }

  const ParticleTable& table_;
  const Table& rows_;
  const CryosparcExport& options_;
  Progress& progress_;
  ParticleSet set_ = to_particle_set(table_);
  RecordWriter records_{rows_.rows()};
  ImageList images_;
  std::vector<ExportedMicrograph> micrographs_;
  std::vector<std::size_t> hosts_;
  std::vector<double> x_, y_;
  bool is_3d_ = false;
};

std::string group_text(const RecordWriter& records, std::size_t rows, const std::string& file,
                       std::string created) {
  std::erase(created, 'Z');
  std::ranges::replace(created, 'T', ' ');
  std::string text = "created: " + created +
                     "\ngroup:\n  description: Exported by Frazil\n  name: particles\n  title: Particles\n"
                     "  type: particle\nresults:\n";
  std::set<std::string> results;
  for (const std::string& name : records.names()) {
    if (name != "uid" && !name.starts_with(kOwnFieldPrefix)) results.insert(name.substr(0, name.find('/')));
  }
  for (const std::string& result : results)
    text += formatted("  {0}:\n    metafile: '>{1}'\n    num_items: {2}\n    type: particle.{0}\n", result,
                      file, rows);
  return text + "version: v4.0.0\n";  // of CryoSPARC, whose fields these are
}

}  // namespace

void write_cryosparc(const std::filesystem::path& dataset, const std::filesystem::path& group,
                     const ParticleTable& table, const CryosparcExport& options, Progress& progress) {
  const std::string name = dataset.filename();
  require(name.find_first_of("'\n") == std::string::npos, "a name that YAML can quote");
  const Exporter exporter(table, options, progress);
  exporter.records().write(dataset);
  write_file(group, group_text(exporter.records(), table.rows.rows(), name, options.created));
}

}  // namespace frazil
