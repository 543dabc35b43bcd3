#include "jobs/alignment_inputs.hpp"

#include <algorithm>

#include "compute/voxel_loops.hpp"
#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_cache.hpp"
#include "jobs/particle_io.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/reconstruction.hpp"
#include "methods/symmetry/axes.hpp"

namespace frazil {
namespace {

constexpr int kSmallestBox = 16, kLargestBox = 1024;

/// Whether the density that stands out lies below the solvent.
bool is_dark(const Volume& map) {
  const double solvent = mean_of_faces(map);
  const double bright =
      sum_voxels(map, [=](float value) { return square(square(std::max(0.0, value - solvent))); });
  const double dark =
      sum_voxels(map, [=](float value) { return square(square(std::min(0.0, value - solvent))); });
  return dark > 3 * bright;
}

}  // namespace

Parameter symmetry_parameter() {
  return {.name = "symmetry",
          .type = ParameterType::kText,
          .help = "The point group, in RELION's setting: Cn, Dn, T, O, I (which is I2) or I1.",
          .default_value = "C1",
          .check = [](const std::string& name) { static_cast<void>(Symmetry(name)); }};
}

Parameter diameter_parameter(std::string automatic) {
  return {.name = "diameter",
          .help = "The particle's longest dimension. A little too much does no harm.",
          .unit = "Å",
          .automatic = std::move(automatic),
          .minimum = 10,
          .maximum = 10000};
}

Parameter initial_resolution_parameter(std::string default_value) {
  return {.name = "initial-resolution",
          .help = "A starting map is low-passed to this, so that its detail cannot bias the result.",
          .unit = "Å",
          .default_value = std::move(default_value),
          .minimum = 2,
          .maximum = 200};
}

Parameter padding_parameter() {
  return {.name = "padding",
          .help =
              "By how much the final maps are padded in Fourier space. Less saves memory, as its cube, but "
              "lets noise from the images' edges into the map's.",
          .automatic = "2, or 1.5 for boxes above 160",
          .minimum = 1,
          .maximum = 2};
}

Parameter ewald_parameter() {
  return {.name = "ewald",
          .type = ParameterType::kText,
          .help =
              "Corrects the final maps for the curvature of the Ewald sphere. The sign follows the map's "
              "hand, so "
              "try both and keep the better.",
          .automatic = "flat",
          .choices = {"positive", "negative"}};
}

Input posed_map_input() {
  return {.name = "map",
          .kind = DataKind::kMap,
          .help = "The map that the particles are posed on, of any box, pixel size and grey scale."};
}

LoadedParticles load_alignable(Job& job, ParticleNeeds needs) {
  const auto copies = [&](const StackSource& images) { return cache_particles(job, images); };
  LoadedParticles loaded = load_particles(job, read_particles_input(job), {.needs = needs, .copies = copies});
  for (std::size_t row = 0; row < loaded.set.particles.size(); ++row) {
    const Particle& particle = loaded.set.particles[row];
    const OpticsGroup& optics = loaded.set.optics[particle.group];
    const auto refuse = [&](const std::string& what) {
      throw InputError(job.input("particles").file.string(),
                       formatted("{} has {}", loaded.table.rows.text("rlnImageName", row), what),
                       "Correct that value, or remove the row.");
    };
    const double origin = norm(particle.pose.origin), extent = optics.box * optics.pixel_size;
    if (origin > extent)
      refuse(formatted("an origin {:.4g} Å from the centre of a {:.4g} Å box", origin, extent));
    if (std::abs(particle.ctf.scale) > 1e3) refuse(formatted("a CTF scale of {:.4g}", particle.ctf.scale));
    // It would multiply the CTF at Nyquist by more than e¹⁰.
    if (-particle.ctf.bfactor > 160 * square(optics.pixel_size))
      refuse(formatted("a CTF B-factor of {:.4g} Å²", particle.ctf.bfactor));
  }
  return loaded;
}

std::uint64_t table_bytes(const Table& rows) {
  constexpr std::uint64_t kCell = 8, kAddedColumns = 12, kNames = 64;
  return rows.rows() * (kCell * (rows.columns().size() + kAddedColumns) + sizeof(Particle) + kNames);
}

void check_box(const std::filesystem::path& table, const ParticleSet& set) {
  const int box = finest_group(set).box;
  if (box < kSmallestBox || box > kLargestBox) {
    throw InputError(table, formatted("the images are {} pixels wide", box),
                     formatted("Extract them in a box of {} to {} pixels.", kSmallestBox, kLargestBox));
  }
}

FourierGrid checked_output_grid(const Job& job, const ParticleSet& set) {
  check_box(job.input("particles").file, set);
  return output_grid(set, job.parameters().has("padding") ? job.parameters().real("padding") : 0);
}

void check_raw_images(const Job& job, const ParticleSet& set, std::string_view purpose) {
  for (const OpticsGroup& optics : set.optics) {
    if (!optics.ctf_premultiplied && !optics.phase_flipped) continue;
    throw InputError(
        job.input("particles").file,
        formatted("the images of {} are {}, and {} needs them as they were recorded", optics.name,
                  optics.ctf_premultiplied ? "multiplied by their CTF" : "phase-flipped", purpose),
        "Cut them again with `frazil extract --particles`.");
  }
}

Curvature choose_curvature(const Job& job, const ParticleSet& set) {
  if (!job.parameters().has("ewald")) return Curvature::kFlat;
  check_raw_images(job, set, "--ewald");
  return job.parameters().text("ewald") == "positive" ? Curvature::kPositive : Curvature::kNegative;
}

void check_both_halves(const Job& job, const ParticleSet& set, int least) {
  const auto second = std::ranges::count(set.particles, 1, &Particle::half),
             first = std::ssize(set.particles) - second;
  if (std::min(first, second) >= least) return;
  throw InputError(job.input("particles").file.string(),
                   formatted("half set {} has too few usable particles: {}", first <= second ? 1 : 2,
                             std::min(first, second)),
                   formatted("Give at least {} in each of the two half sets, or remove the column "
                             "rlnRandomSubset to have them split anew.",
                             least));
}

void check_classifiable(const Job& job, const LoadedParticles& particles, int classes) {
  constexpr int kForEachClass = 10;
  const ParticleSet& set = particles.set;
  const std::string file = job.input("particles").file.string();
  check_box(job.input("particles").file, set);
  if (std::ssize(set.particles) < kForEachClass * classes) {
    throw InputError(
        file,
        formatted("its {} particles are too few for {} {}", set.particles.size(), classes,
                  classes == 1 ? "class" : "classes"),
        formatted("Give at least {} for each class; a useful map takes hundreds.", kForEachClass));
  }
  const auto image = [&](std::size_t i) {
    std::vector<float> pixels(square(set.optics[set.particles[i].group].box));
    particles.images.read(i, pixels);
    return pixels;
  };
  const std::vector<float> first = image(0);
  const bool blank = std::ranges::adjacent_find(first, std::not_equal_to<>()) == first.end();
  for (const std::size_t i : random_sample(set, 1000, 0)) {
    if (blank || image(i) != first) return;
  }
  throw InputError(file, "its images are all identical, so they show one view and one noise",
                   "Check that rlnImageName names a different image in each row.");
}

Volume read_reference(Job& job, const Source& source, const ParticleSet& set) {
  const std::string name = source.file.string();
  const MrcReader reader(source.file);
  const Shape shape = reader.header().shape();
  if (std::min({shape.nx, shape.ny, shape.nz}) < 4) {
    throw InputError(name, formatted("it has only {} × {} × {} voxels", shape.nx, shape.ny, shape.nz),
                     "Give a 3D map.");
  }
  job.require_memory(3 * sizeof(float) * shape.size(), "Use a map with a smaller box.");
  Volume map = reader.read_volume();
  check_has_density(map, source.file);

  const OpticsGroup& optics = finest_group(set);
  const bool same_box = shape == Shape::cube(optics.box);
  const std::string remedy = "`frazil import --map FILE --pixel-size Å` sets it.";
  if (map.pixel_size <= 0) {
    if (!same_box) throw InputError(name, "it has no pixel size, and its box is not the particles'", remedy);
    map.pixel_size = optics.pixel_size;
    job.progress().warn(
        formatted("{} has no pixel size; it was given the particles' {:.4g} Å.", name, map.pixel_size));
  } else if (same_box && map.pixel_size == 1 && std::abs(optics.pixel_size - 1) > 0.01) {
    job.progress().warn(formatted(
        "{} has the particles' box but pixels of exactly 1 Å, against their {:.4g} Å. If that is only its "
        "program's default, {}",
        name, optics.pixel_size, remedy));
  }
  if (is_dark(map)) {
    job.progress().warn(name + " shows its particle dark, so its contrast was inverted.");
    for (float& value : map) value = -value;
  }
  return map;
}

void check_axes(Job& job, Backend& backend, const Source& source, const Symmetry& symmetry, double diameter,
                Volume& map) {
  constexpr double kCycles = 8, kOnAxes = 0.85, kClearGain = 0.15, kAbsent = 0.3;
  if (symmetry.order() == 1) return;
  const auto [nx, ny, nz] = map.shape();
  if (!map.shape().is_cube()) map = resize(map, std::max({nx, ny, nz}), mean_of_faces(map));
  const double now = symmetry_correlation(map, symmetry, diameter / kCycles, diameter);
  if (now > kOnAxes) return;
  const SymmetryFit fit = find_symmetry_axes(backend, map, symmetry, diameter / kCycles, diameter);
  const std::string name = source.file.string();
  if (fit.correlation < std::max(kAbsent, now + kClearGain)) {
    if (now < kAbsent)
      job.progress().warn(formatted("{} hardly shows {}; check --symmetry.", name, symmetry.name()));
  } else if (job.has_input("mask")) {
    job.progress().warn(formatted(
        "{} is not on the axes of {}. Move it there with `frazil align-map`, and make the mask again.", name,
        symmetry.name()));
  } else {
    job.progress().warn(
        formatted("{} was not on the axes of {}, so it was moved onto them.", name, symmetry.name()));
    map = moved_map(map, fit.motion);
  }
}

double choose_diameter(Job& job, const ParticleSet& set, std::optional<double> measured,
                       const std::string& measured_how) {
  const OpticsGroup& optics = finest_group(set);
  const double extent = optics.box * optics.pixel_size;
  if (job.parameters().has("diameter")) {
    const double given = job.parameters().real("diameter");
    if (given > extent) {
      throw InputError("--diameter",
                       formatted("{:g} Å is larger than the particles' box of {:.4g} Å", given, extent),
                       "Give the diameter in Å, or extract the particles in a larger box.");
    }
    if (given < 4 * optics.pixel_size) {
      throw InputError("--diameter",
                       formatted("{:g} Å is under four pixels of {:.4g} Å", given, optics.pixel_size),
                       "Give the diameter in Å.");
    }
    return given;
  }
  if (measured && *measured > 1.2 * extent) {
    job.progress().warn(
        formatted("The particle seems to be {:.0f} Å wide, but the images are only {:.0f} Å. "
                  "Check the pixel sizes.",
                  *measured, extent));
  }
  const double widest = 0.9 * extent;
  const double diameter = std::round(std::clamp(measured.value_or(widest), 4 * optics.pixel_size, widest));
  job.chose("diameter", diameter,
            measured && *measured < widest ? measured_how : "the most that the box allows");
  return diameter;
}

}  // namespace frazil
