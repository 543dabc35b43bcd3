#include "formats/particle_columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <functional>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "formats/image_names.hpp"

namespace frazil {
namespace {

/// A value that every optics group needs, and the range outside which it must be a slip of units or typing.
struct OpticsField {
  const char* label;
  double OpticsGroup::* member;
  double low, high;
  const char* meaning;
  const char* flag;
};

constexpr std::array kOpticsFields = {
    OpticsField{"rlnVoltage", &OpticsGroup::voltage_kv, 10, 3000, "the voltage in kV", "--voltage"},
    OpticsField{"rlnSphericalAberration", &OpticsGroup::spherical_aberration_mm, -1, 20, "Cs in mm", "--cs"},
    OpticsField{"rlnAmplitudeContrast", &OpticsGroup::amplitude_contrast, 0, 1,
                "the amplitude contrast as a fraction", "--amplitude-contrast"},
    OpticsField{"rlnImagePixelSize", &OpticsGroup::pixel_size, 0.05, 200, "the pixel size in Å",
                "--pixel-size"}};

struct CtfField {
  const char* label;
  float Ctf::* member;
};

constexpr std::array kCtfFields = {
    CtfField{"rlnDefocusU", &Ctf::defocus_u},         CtfField{"rlnDefocusV", &Ctf::defocus_v},
    CtfField{"rlnDefocusAngle", &Ctf::defocus_angle}, CtfField{"rlnPhaseShift", &Ctf::phase_shift},
    CtfField{"rlnCtfBfactor", &Ctf::bfactor},         CtfField{"rlnCtfScalefactor", &Ctf::scale}};

constexpr std::array kAngleLabels = {"rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"};
constexpr int kMinBox = 4, kMaxBox = 4096;
constexpr std::size_t kMaxZernikeTerms = 100;

/// A column of numbers that a table may lack.
class Numbers {
 public:
  Numbers(const Table& table, std::string_view label, double fallback = 0)
      : table_(&table), column_(table.find(label)), fallback_(fallback) {}

  double operator[](std::size_t row) const {
    if (column_ == nullptr) return fallback_;
    const std::optional<double> value = column_->number(row);
    if (!value) table_->reject(*column_, row, "a number");
    return *value;
  }

 private:
  const Table* table_;
  const Column* column_;
  double fallback_;
};

double required_value(const Table& optics, std::size_t row, const OpticsField& field) {
  const std::string label = field.label;
  const std::string remedy =
      "Correct the table, or give the value to `frazil import` with " + std::string(field.flag) + ".";
  if (!optics.has(label)) {
    throw InputError(optics.source, "lacks " + label + ", " + field.meaning, remedy);
  }
  const double value = optics.number(label, row);
  if (value >= field.low && value <= field.high) return value;
  throw InputError(optics.source,
                   label + " of optics group " + std::to_string(row + 1) + " is " + format_number(value) +
                       ", but " + field.meaning + " must be from " + format_number(field.low) + " to " +
                       format_number(field.high),
                   remedy);
}

double optional_value(const Table& optics, std::size_t row, const char* label, double fallback,
                      double margin) {
  const double value = Numbers(optics, label, fallback)[row];
  if (std::abs(value - fallback) <= margin) return value;
  optics.reject(
      optics.column(label), row,
      "a number from " + format_number(fallback - margin) + " to " + format_number(fallback + margin));
}

/// Reads `[1.2,0,3]`.
std::vector<double> read_coefficients(const Table& optics, std::size_t row, const char* label) {
  std::vector<double> values;
  if (!optics.has(label)) return values;
  std::string text = optics.text(label, row);
  std::erase_if(text, [](char c) { return c == '[' || c == ']' || c == ' '; });
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::optional<double> value = parse_number(std::string_view(text).substr(start, end - start));
    if (!value || !std::isfinite(*value) || values.size() == kMaxZernikeTerms) {
      optics.reject(optics.column(label), row, "a list of up to 100 finite numbers, such as [0.1,0,2]");
    }
    values.push_back(*value);
    start = end + 1;
  }
  return values;
}

bool read_switch(const Table& optics, std::size_t row, const char* label) {
  if (!optics.has(label)) return false;
  const std::string text = optics.text(label, row);
  // Python's writers spell these out.
  if (text == "True" || text == "False") return text == "True";
  return optics.integer(label, row) != 0;
}

OpticsGroup read_group(const Table& optics, std::size_t row) {
  constexpr double kMaxTiltMrad = 100, kMaxDistortion = 0.5;
  OpticsGroup group;
  group.name = optics.text("rlnOpticsGroupName", row);
  for (const OpticsField& field : kOpticsFields) group.*field.member = required_value(optics, row, field);
  const std::int64_t box = optics.integer("rlnImageSize", row);
  if (box < kMinBox || box > kMaxBox)
    optics.reject(optics.column("rlnImageSize"), row, "a box of 4 to 4096 pixels");
  group.box = static_cast<int>(box);
  group.beam_tilt_mrad = {optional_value(optics, row, "rlnBeamTiltX", 0, kMaxTiltMrad),
                          optional_value(optics, row, "rlnBeamTiltY", 0, kMaxTiltMrad)};
  group.odd_zernike = read_coefficients(optics, row, "rlnOddZernike");
  group.even_zernike = read_coefficients(optics, row, "rlnEvenZernike");
  group.magnification = {optional_value(optics, row, "rlnMagMat00", 1, kMaxDistortion),
                         optional_value(optics, row, "rlnMagMat01", 0, kMaxDistortion),
                         optional_value(optics, row, "rlnMagMat10", 0, kMaxDistortion),
                         optional_value(optics, row, "rlnMagMat11", 1, kMaxDistortion)};
  group.ctf_premultiplied = read_switch(optics, row, "rlnCtfDataAreCtfPremultiplied");
  group.phase_flipped = read_switch(optics, row, "rlnCtfDataArePhaseFlipped");
  return group;
}

class PoseColumns {
 public:
  explicit PoseColumns(const Table& rows)
      : rot_(rows, "rlnAngleRot"),
        tilt_(rows, "rlnAngleTilt"),
        psi_(rows, "rlnAnglePsi"),
        x_(rows, "rlnOriginXAngst"),
        y_(rows, "rlnOriginYAngst") {}

  Pose operator[](std::size_t row) const {
    return {to_matrix({rot_[row], tilt_[row], psi_[row]}), {x_[row], y_[row]}};
  }

 private:
  Numbers rot_, tilt_, psi_, x_, y_;
};

void check_defocus(const Table& rows, std::span<const Particle> particles) {
  constexpr float kMaxDefocus = 1e6, kLeastDefocus = 50;  // Å
  bool any_finite = false, any_contrast = false;
  for (std::size_t row = 0; row < particles.size(); ++row) {
    const Ctf& ctf = particles[row].ctf;
    if (!is_finite(particles[row])) continue;
    if (std::max(std::abs(ctf.defocus_u), std::abs(ctf.defocus_v)) > kMaxDefocus) {
      const char* label = std::abs(ctf.defocus_u) > kMaxDefocus ? "rlnDefocusU" : "rlnDefocusV";
      rows.reject(rows.column(label), row, "a defocus in Å, of 100 µm at most");
    }
    any_finite = true;
    any_contrast |= std::abs(ctf.defocus_u) >= kLeastDefocus || ctf.phase_shift != 0;
  }
  if (any_finite && !any_contrast) {
    throw InputError(rows.source, "has no usable defocus: rlnDefocusU is below 50 Å in every row",
                     "Give it in Å, not µm; if the CTF was never estimated, estimate it and extract again.");
  }
}

void read_ctfs(const Table& rows, std::span<Particle> particles) {
  // One defocus alone means no astigmatism; two need the angle between them.
  const char* missing = nullptr;
  if (rows.has("rlnDefocusV") != rows.has("rlnDefocusAngle")) {
    missing = rows.has("rlnDefocusV") ? "rlnDefocusAngle" : "rlnDefocusV";
  }
  if (!rows.has("rlnDefocusU")) missing = "rlnDefocusU";
  if (missing != nullptr) {
    throw InputError(rows.source,
                     "the particles' defocus is missing: there is no column " + std::string(missing),
                     "Estimate the CTF before extracting, or give the table that holds the CTF values (for a "
                     ".cs file, `frazil import --passthrough`).");
  }
  for (const CtfField& field : kCtfFields) {
    const bool mirrors_u = field.member == &Ctf::defocus_v && !rows.has(field.label);
    const Numbers values(rows, mirrors_u ? "rlnDefocusU" : field.label, Ctf{}.*field.member);
    for (std::size_t row = 0; row < particles.size(); ++row) {
      particles[row].ctf.*field.member = static_cast<float>(values[row]);
    }
    count_work();
  }
}

std::string to_text(const std::string& text) {
  return text;
}
std::string to_text(std::floating_point auto value) {
  return format_number(value);
}
std::string to_text(std::integral auto value) {
  return std::to_string(value);
}
std::string to_text(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += (text.empty() ? "" : ",") + format_number(value);
  return "[" + text + "]";
}

template <class Items, class Get>
void store(Table& table, std::string label, const Items& items, Get get) {
  Column column(std::move(label));
  for (const auto& item : items) column.push_back(to_text(std::invoke(get, item)));
  table.set(std::move(column));
  count_work();
}

/// Leaves out a column in which every group has the default value.
template <class Get>
void store_if_used(Table& optics, std::string label, std::span<const OpticsGroup> groups, Get get) {
  const OpticsGroup plain;
  const auto differs = [&](const OpticsGroup& group) {
    return std::invoke(get, group) != std::invoke(get, plain);
  };
  if (std::ranges::any_of(groups, differs)) store(optics, std::move(label), groups, get);
}

Table optics_table(std::span<const OpticsGroup> groups) {
  using Group = const OpticsGroup&;
  Table optics("optics");
  store(optics, "rlnOpticsGroup", groups, [&](Group g) { return &g - groups.data() + 1; });
  store(optics, "rlnOpticsGroupName", groups, &OpticsGroup::name);
  for (const OpticsField& field : kOpticsFields) store(optics, field.label, groups, field.member);
  store(optics, "rlnImageSize", groups, &OpticsGroup::box);
  optics.fill("rlnImageDimensionality", "2");
  store_aberrations(optics, groups);
  store_if_used(optics, "rlnCtfDataAreCtfPremultiplied", groups, &OpticsGroup::ctf_premultiplied);
  store_if_used(optics, "rlnCtfDataArePhaseFlipped", groups, &OpticsGroup::phase_flipped);
  return optics;
}

}  // namespace

bool has_poses(const ParticleTable& table) {
  return std::ranges::all_of(kAngleLabels, [&](const char* label) { return table.rows.has(label); });
}

std::vector<OpticsGroup> read_optics(const Table& optics) {
  std::vector<OpticsGroup> groups;
  groups.reserve(optics.rows());
  for (std::size_t row = 0; row < optics.rows(); ++row) groups.push_back(read_group(optics, row));
  return groups;
}

std::vector<Pose> read_poses(const Table& rows) {
  const PoseColumns columns(rows);
  std::vector<Pose> poses(rows.rows());
  for (std::size_t row = 0; row < poses.size(); ++row) poses[row] = columns[row];
  return poses;
}

ParticleSet to_particle_set(const ParticleTable& table) {
  ParticleSet set{read_optics(table.optics), std::vector<Particle>(table.rows.rows())};
  read_ctfs(table.rows, set.particles);
  const std::vector<int> groups = group_indices(table);
  const PoseColumns poses(table.rows);
  const Column* uids = table.rows.find("frazilUid");
  const Column* halves = table.rows.find("rlnRandomSubset");
  for (std::size_t row = 0; row < groups.size(); ++row) {
    Particle& particle = set.particles[row];
    particle.group = groups[row];
    particle.pose = poses[row];
    if (uids != nullptr) particle.uid = uids->id(row).value_or(0);
    if (halves != nullptr) particle.half = halves->integer(row) == 2 ? 1 : 0;
    count_work();
  }
  check_defocus(table.rows, set.particles);
  return set;
}

void check_values(const Table& rows) {
  std::vector<Particle> particles(rows.rows());
  read_ctfs(rows, particles);
  check_defocus(rows, particles);
  read_poses(rows);
}

bool is_finite(const Particle& particle) {
  const auto finite = [&](const CtfField& field) { return std::isfinite(particle.ctf.*field.member); };
  const Pose& pose = particle.pose;
  return std::ranges::all_of(kCtfFields, finite) &&
         std::isfinite(norm(pose.origin) + cos_between(pose.rotation, pose.rotation));
}

void store_poses(Table& rows, std::span<const Particle> particles) {
  std::array columns = {Column(kAngleLabels[0]), Column(kAngleLabels[1]), Column(kAngleLabels[2]),
                        Column("rlnOriginXAngst"), Column("rlnOriginYAngst")};
  for (const Particle& particle : particles) {
    const Euler angles = to_euler(particle.pose.rotation);
    const std::array values = {angles.rot, angles.tilt, angles.psi, particle.pose.origin.x,
                               particle.pose.origin.y};
    for (std::size_t i = 0; i < values.size(); ++i) {
      columns[i].push_back(format_number(std::round(values[i] * 1e6) / 1e6));
    }
    count_work();
  }
  for (Column& column : columns) rows.set(std::move(column));
}

void store_halves(Table& rows, std::span<const Particle> particles) {
  store(rows, "rlnRandomSubset", particles, [](const Particle& p) { return p.half + 1; });
}

void store_scales(Table& rows, std::span<const Particle> particles) {
  store(rows, "rlnCtfScalefactor", particles, [](const Particle& p) { return p.ctf.scale; });
}

void store_defoci(Table& rows, std::span<const Particle> particles) {
  for (const CtfField& field : std::span(kCtfFields).first(3))
    store(rows, field.label, particles, [&](const Particle& p) { return p.ctf.*field.member; });
}

void store_aberrations(Table& optics, std::span<const OpticsGroup> groups) {
  using Group = const OpticsGroup&;
  // RELION reads the beam tilt and the matrix only if all their parts are there.
  if (std::ranges::any_of(groups, [](Group g) { return norm(g.beam_tilt_mrad) != 0; })) {
    store(optics, "rlnBeamTiltX", groups, [](Group g) { return g.beam_tilt_mrad.x; });
    store(optics, "rlnBeamTiltY", groups, [](Group g) { return g.beam_tilt_mrad.y; });
  }
  if (std::ranges::any_of(groups, [](Group g) {
        const auto& [xx, xy, yx, yy] = g.magnification;
        return xx != 1 || xy != 0 || yx != 0 || yy != 1;
      })) {
    store(optics, "rlnMagMat00", groups, [](Group g) { return g.magnification.xx; });
    store(optics, "rlnMagMat01", groups, [](Group g) { return g.magnification.xy; });
    store(optics, "rlnMagMat10", groups, [](Group g) { return g.magnification.yx; });
    store(optics, "rlnMagMat11", groups, [](Group g) { return g.magnification.yy; });
  }
  // All groups get the same number of terms, so that none has an empty list.
  for (const auto& [label, terms] : {std::pair{"rlnOddZernike", &OpticsGroup::odd_zernike},
                                     {"rlnEvenZernike", &OpticsGroup::even_zernike}}) {
    std::size_t most = 0;
    for (Group group : groups) most = std::max(most, (group.*terms).size());
    if (most == 0) continue;
    store(optics, label, groups, [most, member = terms](Group group) {
      std::vector<double> padded = group.*member;
      padded.resize(most);
      return padded;
    });
  }
}

ParticleTable to_particle_table(const ParticleSet& set, const std::string& stack) {
  const std::vector<Particle>& particles = set.particles;
  Table rows("particles");
  store(rows, "rlnImageName", particles, [&](const Particle& p) {
    return format_image_name(static_cast<std::uint32_t>(&p - particles.data()), stack);
  });
  store(rows, "rlnOpticsGroup", particles, [](const Particle& p) { return p.group + 1; });
  for (const CtfField& field : kCtfFields) {
    store(rows, field.label, particles, [&](const Particle& p) { return p.ctf.*field.member; });
  }
  store_poses(rows, particles);
  store_halves(rows, particles);
  store(rows, "frazilUid", particles, &Particle::uid);
  return make_particle_table(std::move(rows), optics_table(set.optics));
}

}  // namespace frazil
