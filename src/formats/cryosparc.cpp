#include "formats/cryosparc.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <set>
#include <string>

#include "core/error.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/image_names.hpp"
#include "formats/particle_columns.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

struct Renaming {
  const char* field;
  const char* label;
};

constexpr std::array kSameValues = {Renaming{"blob/shape", "rlnImageSize"},
                                    Renaming{"blob/psize_A", "rlnImagePixelSize"},
                                    Renaming{"ctf/accel_kv", "rlnVoltage"},
                                    Renaming{"ctf/cs_mm", "rlnSphericalAberration"},
                                    Renaming{"ctf/amp_contrast", "rlnAmplitudeContrast"},
                                    Renaming{"ctf/df1_A", "rlnDefocusU"},
                                    Renaming{"ctf/df2_A", "rlnDefocusV"},
                                    Renaming{"ctf/bfactor", "rlnCtfBfactor"}};
constexpr std::array kRadians = {Renaming{"ctf/df_angle_rad", "rlnDefocusAngle"},
                                 Renaming{"ctf/phase_shift_rad", "rlnPhaseShift"}};
/// No conversion of these is established, and one with the wrong sign would double the error it should
/// remove.
constexpr std::array kAberrations = {"ctf/tilt_A", "ctf/shift_A", "ctf/trefoil_A", "ctf/tetra_A",
                                     "ctf/anisomag"};

constexpr std::string_view kClassPrefix = "alignments_class_", kMultiPrefix = "alignments3D_multi/";

/// The fields of one alignment. Where one set of fields holds several classes, `slot` says which.
struct Alignment {
  const CsField *pose = nullptr, *shift = nullptr, *pixel_size = nullptr, *posterior = nullptr;
  std::size_t slot = 0;
  bool in_plane = false;
};

class Converter {
 public:
  Converter(const fs::path& path, std::span<const fs::path> passthroughs, const CryosparcOptions& options)
      : dataset_(path, passthroughs), options_(&options) {
    table_.source = path;
    if (any_value(dataset_.find(kOwnVersionField),
                  [](double version) { return version > kOwnFieldsVersion; }))
      throw InputError(path, "was exported by a newer Frazil", "Upgrade Frazil.");
  }

  ParticleTable convert(Progress& progress) && {
    convert_images(progress);
    convert_ctf(progress);
    convert_locations();
    convert_alignments();
    if (const CsField* uid = take("uid"))
      add("frazilUid", [&](std::size_t row) { return std::to_string(uid->whole(row)); });
    if (const CsField* split = take(kOwnSplitField)) add_counted_from_one("rlnRandomSubset", *split);
    keep_the_rest();
    ParticleTable table = make_particle_table(std::move(table_), {});
    restore_optics(table);
    table.joined_files = dataset_.files();
    return table;
  }

 private:
  const CsField* take(const std::string& name) {
    taken_.insert(name);
    return dataset_.find(name);
  }

  template <class Text>
  void add(std::string label, Text text) {
    Column column(std::move(label));
    for (std::size_t row = 0; row < dataset_.rows(); ++row) column.push_back(text(row));
    table_.set(std::move(column));
    count_work();
  }

  void add_counted_from_one(std::string label, const CsField& field) {
    add(std::move(label), [&](std::size_t row) { return std::to_string(field.whole(row) + 1); });
  }

  template <class Test>
  bool any_value(const CsField* field, Test test) const {
    for (std::size_t row = 0; field != nullptr && row < dataset_.rows(); ++row) {
      for (std::size_t item = 0; item < field->count(); ++item) {
        if (test(field->number(row, item))) return true;
      }
    }
    return false;
  }

  bool any_nonzero(const CsField* field) const {
    return any_value(field, [](double value) { return value != 0; });
  }

  /// After `>`, a path starts at the file that holds it, which may lie elsewhere than the main one.
  std::string path_in(const CsField& field, std::size_t row) const {
    std::string path = field.text(row);
    if (!path.starts_with('>') || field.file() == table_.source) return path;
    return fs::absolute(field.file()).parent_path() / path.substr(1);
  }

  void convert_images(Progress& progress) {
    const CsField *path = take("blob/path"), *index = take("blob/idx"), *sign = take("blob/sign");
    if (path == nullptr || index == nullptr) return;
    add("rlnImageName", [&](std::size_t row) {
      const auto held = std::min<std::uint64_t>(index->whole(row), std::numeric_limits<std::int32_t>::max());
      return format_image_name(static_cast<std::uint32_t>(held), path_in(*path, row));
    });
    if (!any_value(sign, [](double value) { return value > 0; })) return;
    add(kInvertedLabel, [&](std::size_t row) { return sign->number(row) > 0 ? "1" : "0"; });
    progress.warn(table_.source +
                  " has images that show protein dark (blob/sign is +1). Frazil inverts them as it "
                  "reads; RELION will not.");
  }

  /// Whether Frazil made this field from a column that it also exported as it was.
  bool is_restored(const std::string& field) const {
    const auto has = [&](const char* label) {
      return dataset_.find(kOwnOpticsPrefix + std::string(label)) != nullptr;
    };
    return (field == "ctf/tilt_A" && has("rlnBeamTiltX")) || (field == "ctf/anisomag" && has("rlnMagMat00"));
  }

  void restore_optics(ParticleTable& table) const {
    if (!is_own_export_ || table.rows.rows() == 0) return;
    const std::vector<int> groups = group_indices(table);
    std::vector<std::size_t> members(table.optics.rows());
    for (std::size_t row = 0; row < groups.size(); ++row) members[groups[row]] = row;
    for (const CsField& field : dataset_.fields()) {
      if (!field.name().starts_with(kOwnOpticsPrefix)) continue;
      Column column(field.name().substr(std::string_view(kOwnOpticsPrefix).size()));
      for (const std::size_t row : members) column.push_back(field.text(row));
      const bool is_open = !table.optics.has(column.name()) || column.name() == "rlnOpticsGroupName";
      if (is_open && is_plain_label(column.name())) table.optics.set(std::move(column));
    }
    name_groups(table.optics);
  }

  void convert_ctf(Progress& progress) {
    for (const Renaming& entry : kSameValues) {
      if (const CsField* field = take(entry.field))
        add(entry.label, [&](std::size_t row) { return field->text(row); });
    }
    for (const Renaming& entry : kRadians) {
      const CsField* field = take(entry.field);
      if (field == nullptr) continue;
      add(entry.label,
          [&](std::size_t row) { return format_number(static_cast<float>(degrees(field->number(row)))); });
    }
    // Zeros throughout mean that it was never set.
    if (const CsField* scale = take("ctf/scale"); any_nonzero(scale)) {
      add("rlnCtfScalefactor", [&](std::size_t row) { return scale->text(row); });
    }
    if (const CsField* group = take("ctf/exp_group_id")) add_counted_from_one("rlnOpticsGroup", *group);
    std::string ignored;
    for (const std::string name : kAberrations) {
      if (is_restored(name)) {
        taken_.insert(name);
        continue;
      }
      if (any_nonzero(dataset_.find(name))) ignored += (ignored.empty() ? "" : ", ") + name;
    }
    if (ignored.empty()) return;
    progress.warn(table_.source + " has refined aberrations (" + ignored +
                  "). They are kept as columns but not applied, which may cost resolution beyond about 3 Å.");
  }

  void convert_locations() {
    if (const CsField* path = take("location/micrograph_path")) {
      add("rlnMicrographName", [&](std::size_t row) { return path_in(*path, row); });
    }
    const CsField* shape = dataset_.find("location/micrograph_shape");  // rows, then columns
    if (shape == nullptr) return;
    const CsField *x = take("location/center_x_frac"), *y = take("location/center_y_frac");
    if (x == nullptr || y == nullptr) return;
    if (options_->flip_y && has_stand_in_shapes_) {
      throw InputError("--flip-y", "needs the micrographs' height, which " + table_.source + " lacks",
                       "Export it again with --micrograph-size.");
    }
    // To whole pixels, since RELION truncates. Frazil's own go back to what they were, as far as floats tell.
    const double steps = is_own_export_ ? 1000 : 1;
    const auto rounded = [&](double value) { return std::round(value * steps) / steps; };
    add("rlnCoordinateX",
        [&](std::size_t row) { return format_number(rounded(x->number(row) * shape->number(row, 1))); });
    add("rlnCoordinateY", [&](std::size_t row) {
      const double height = shape->number(row, 0), value = rounded(y->number(row) * height);
      return format_number(options_->flip_y ? height - 1 - value : value);
    });
  }

  Alignment take_alignment(const std::string& prefix) {
    return {.pose = take(prefix + "pose"),
            .shift = dataset_.find(prefix + "shift"),
            .pixel_size = dataset_.find(prefix + "psize_A"),
            .posterior = dataset_.find(prefix + "class_posterior")};
  }

  /// One alignment for each class of a classification; none if there was none.
  std::vector<Alignment> class_alignments() {
    std::vector<Alignment> classes;
    Alignment multi = take_alignment(std::string(kMultiPrefix));
    for (; multi.pose != nullptr && multi.slot < multi.pose->count() / 3; ++multi.slot)
      classes.push_back(multi);
    if (!classes.empty()) return classes;
    while (true) {
      const Alignment next = take_alignment(std::string(kClassPrefix) + std::to_string(classes.size()) + "/");
      if (next.pose == nullptr) return classes;
      classes.push_back(next);
    }
  }

  static std::size_t likeliest(std::span<const Alignment> classes, std::size_t row) {
    const auto posterior = [&](const Alignment& a) {
      return a.posterior == nullptr ? 0 : a.posterior->number(row, a.slot);
    };
    return static_cast<std::size_t>(std::ranges::max_element(classes, {}, posterior) - classes.begin());
  }

  // A refinement's poses come first, since a classification's linger in the jobs after it.
  void convert_alignments() {
    if (dataset_.find("alignments3D/pose") != nullptr) {
      convert_single("alignments3D/", false);
      if (dataset_.find("alignments3D/pose")->file() != dataset_.files().front()) take_newer_classes();
    } else if (const std::vector<Alignment> classes = class_alignments(); !classes.empty()) {
      store_alignments(classes);
      add("rlnClassNumber", [&](std::size_t row) { return std::to_string(likeliest(classes, row) + 1); });
    } else if (dataset_.find("alignments2D/pose") != nullptr) {
      convert_single("alignments2D/", true);
      table_.remove("rlnAngleRot");
      table_.remove("rlnAngleTilt");
    }
  }

  /// A classification passes earlier poses through, and with them their classes. Its own are in its main
  /// file.
  void take_newer_classes() {
    const fs::path main = dataset_.files().front();
    const CsField* in_2d = dataset_.find("alignments2D/class");
    if (const std::vector<Alignment> classes = class_alignments();
        !classes.empty() && classes.front().pose->file() == main) {
      add("rlnClassNumber", [&](std::size_t row) { return std::to_string(likeliest(classes, row) + 1); });
    } else if (in_2d != nullptr && in_2d->file() == main) {
      add_counted_from_one("rlnClassNumber", *in_2d);
    }
  }

  void convert_single(const std::string& prefix, bool in_plane) {
    Alignment alignment = take_alignment(prefix);
    alignment.in_plane = in_plane;
    store_alignments({&alignment, 1});
    if (const CsField* number = take(prefix + "class")) add_counted_from_one("rlnClassNumber", *number);
    if (in_plane) return;
    if (const CsField* split = take(prefix + "split"); any_nonzero(split))
      add_counted_from_one("rlnRandomSubset", *split);
  }

  void store_alignments(std::span<const Alignment> classes) {
    std::vector<Particle> particles(dataset_.rows());
    bool shifts_known = true;
    for (std::size_t row = 0; row < particles.size(); ++row) {
      const Alignment& alignment = classes[likeliest(classes, row)];
      const std::optional<Vec2> origin = origin_of(alignment, row);
      shifts_known &= origin.has_value();
      particles[row].pose = {rotation_of(alignment, row), origin.value_or(Vec2{})};
      count_work();
    }
    store_poses(table_, particles);
    if (!shifts_known) {
      table_.remove("rlnOriginXAngst");
      table_.remove("rlnOriginYAngst");
    } else if (classes[0].shift != nullptr) {
      taken_.insert(classes[0].shift->name());
    }
  }

  static Mat3 rotation_of(const Alignment& alignment, std::size_t row) {
    const auto part = [&](std::size_t i) { return alignment.pose->number(row, 3 * alignment.slot + i); };
    if (alignment.in_plane) return to_matrix({0, 0, degrees(part(0))});
    return transposed(rotation_about({part(0), part(1), part(2)}));
  }

  std::optional<Vec2> origin_of(const Alignment& alignment, std::size_t row) const {
    if (alignment.shift == nullptr) return Vec2{};
    const Vec2 shift{alignment.shift->number(row, 2 * alignment.slot),
                     alignment.shift->number(row, 2 * alignment.slot + 1)};
    const CsField* recorded = alignment.pixel_size;
    double pixel_size =
        recorded == nullptr ? 0 : recorded->number(row, std::min(alignment.slot, recorded->count() - 1));
    if (pixel_size == 0) pixel_size = options_->alignment_pixel_size.value_or(0);
    if (pixel_size != 0 || norm(shift) == 0) return pixel_size * shift;
    if (options_->skip_unknown_shifts) return std::nullopt;
    throw InputError(table_.source,
                     "does not record the pixel size in which " + alignment.shift->name() + " was measured",
                     "Give `frazil import --alignment-pixel-size` the images' pixel size × their box / the "
                     "refinement's box.");
  }

  /// Of a file that Frazil wrote: a field that is there only because CryoSPARC expects it, or is its own.
  bool is_filler(const CsField& field) const {
    const std::string& name = field.name();
    if (std::ranges::count(kAberrations, name) > 0) return !any_nonzero(&field);
    if (name == "location/micrograph_shape") return has_stand_in_shapes_;
    if (name == "location/micrograph_uid") return false;
    return std::ranges::any_of(std::array{"blob/", "ctf/", "alignments", "location/"},
                               [&](const char* prefix) { return name.starts_with(prefix); }) ||
           name.starts_with(kOwnFieldPrefix);
  }

  void keep_the_rest() {
    for (const CsField& field : dataset_.fields()) {
      const std::string& name = field.name();
      if (taken_.contains(name) || name.starts_with(kClassPrefix) || name.starts_with(kMultiPrefix)) continue;
      if (is_own_export_ && is_filler(field)) continue;
      add(kept_cryosparc_label(name), [&](std::size_t row) {
        if (field.count() == 1) return field.text(row);
        std::string list;
        for (std::size_t item = 0; item < field.count(); ++item)
          list += (item == 0 ? "" : ",") + field.text(row, item);
        return "[" + list + "]";
      });
    }
  }

  CsDataset dataset_;
  const CryosparcOptions* options_;
  bool is_own_export_ = dataset_.find(kOwnVersionField) != nullptr;
  bool has_stand_in_shapes_ = dataset_.find(kOwnStandInField) != nullptr;
  Table table_{"particles"};
  std::set<std::string> taken_;
};

}  // namespace

std::string kept_cryosparc_label(const std::string& field) {
  std::string label = "cryosparc_" + field;
  std::ranges::replace_if(label, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return label;
}

bool is_plain_label(std::string_view label) {
  return !label.empty() &&
         std::ranges::all_of(label, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

ParticleTable read_cryosparc(const fs::path& path, const CryosparcOptions& options, Progress& progress) {
  const std::vector<fs::path> passthroughs =
      options.passthroughs.empty() ? find_passthrough(path, progress) : options.passthroughs;
  return Converter(path, passthroughs, options).convert(progress);
}

}  // namespace frazil
