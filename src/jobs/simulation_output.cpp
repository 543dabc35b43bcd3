#include "jobs/simulation_output.hpp"

#include <algorithm>
#include <array>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "formats/image_names.hpp"
#include "formats/mrc.hpp"
#include "formats/particle_columns.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_report.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask_parts.hpp"

namespace frazil {
namespace {

constexpr std::size_t kImagesPerThread = 8;
/// Particles are dealt to made-up micrographs, by which RELION groups them.
constexpr std::size_t kPerMicrograph = 200;

std::string_view content_name(ImageContent content) {
  constexpr std::array<std::string_view, 4> kNames = {"particle", "ice", "aggregate", "contaminant"};
  return kNames.at(static_cast<std::size_t>(content));
}

/// Writes one stack for each optics group, and returns the images' names.
Column write_images(Job& job, const ParticleSimulation& simulation, PixelType type) {
  const auto& [optics, particles] = simulation.truth();
  const std::filesystem::path folder = job.output("stacks");
  Column names("rlnImageName");
  job.progress().begin("Drawing particles", particles.size());
  for (int group = 0; group < std::ssize(optics); ++group) {
    const std::size_t end = names.size() + std::ranges::count(particles, group, &Particle::group);
    const Shape image = Shape::square(optics[group].box);
    const std::filesystem::path file = folder / formatted("group_{:02}.mrcs", group + 1);
    const std::string path = job.table_path(file);
    MrcStackWriter stack(file, image, optics[group].pixel_size, type);
    std::vector<float> pixels;
    while (names.size() < end) {
      const std::size_t first = names.size(), count = std::min(end - first, kImagesPerThread * job.threads());
      pixels.resize(count * image.size());
      parallel_for(count, [&](std::size_t i) {
        simulation.read(first + i, std::span(pixels).subspan(i * image.size(), image.size()));
      });
      for (std::size_t i = 0; i < count; ++i)
        names.push_back(format_image_name(static_cast<std::uint32_t>(stack.count() + i), path));
      stack.append(pixels);
      job.progress().advance(count);
    }
    stack.commit();
  }
  return names;
}

/// The true table. Its scales are not rlnCtfScalefactor: a reconstruction from the true poses should know no
/// more.
ParticleTable truth_table(const ParticleSimulation& simulation, const ParticleSet& set, Column image_names) {
  const std::vector<Particle>& particles = set.particles;
  ParticleTable table = to_particle_table(set, "unnamed.mrcs");
  table.rows.set(std::move(image_names));
  table.rows.find("rlnCtfScalefactor")->rename("frazilTrueScale");
  Column micrographs("rlnMicrographName"), contents("frazilTrueContent");
  for (std::size_t i = 0; i < particles.size(); ++i) {
    micrographs.push_back(
        formatted("simulated_{:02}_{:05}.mrc", particles[i].group + 1, i / kPerMicrograph + 1));
    contents.push_back(content_name(simulation.content(i)));
  }
  table.rows.set(std::move(micrographs));
  table.rows.set(std::move(contents));
  return table;
}

/// The domain's own poses and map, and masks for it and for the rest that add up to one where they meet.
void write_domain(Job& job, const ParticleSimulation& simulation, const Column& names) {
  constexpr MaskEdge kEdge{.dilation = 4, .width = 8};
  const LooseDomain& domain = *simulation.domain();
  ParticleSet set = simulation.truth();
  std::vector<double> angles;
  std::vector<std::int64_t> present;
  for (Particle& particle : set.particles) {
    angles.push_back(simulation.swing(particle));
    present.push_back(simulation.has_domain(particle) ? 1 : 0);
    particle.pose = domain.swung(particle.pose, angles.back());
  }
  ParticleTable table = truth_table(simulation, set, names);
  table.rows.set_numbers("frazilTrueSwing", angles);
  table.rows.set_integers("frazilTrueOccupancy", present);
  write_particle_table(job.output("domain_truth"), table);
  const Volume map = simulation.truth_map(domain.moving());
  write_volume(job.output("domain_map"), map);

  const auto mask_of = [&](const Specimen& part) {
    const double least = std::ranges::max(part.points, {}, &Scatterer::weight).weight / 5;
    std::vector<Vec3> positions;
    for (const auto& [position, weight] : part.points) {
      if (weight > least) positions.push_back(position);
    }
    return mask_of_region(region_of_atoms(positions, map.box(), map.pixel_size), map.pixel_size, kEdge);
  };
  const Volume own = mask_of(domain.moving());
  Volume rest = mask_of(domain.rest());
  combine_masks(rest, own, Combination::kDifference);
  write_volume(job.output("domain_mask"), own);
  write_volume(job.output("rest_mask"), rest);
}

void report_simulation(Job& job, const ParticleSimulation& simulation, const Volume& truth) {
  constexpr std::size_t kShown = 16;
  constexpr double kLowPass = 20;
  const ParticleSet& set = simulation.truth();
  Gallery gallery{.title = "The first images",
                  .columns = 8,
                  .caption = formatted("As written, and then low-passed to {} Å.", kLowPass)};
  std::vector<Picture> filtered;
  for (std::size_t i = 0; i < std::min(kShown, set.particles.size()); ++i) {
    const OpticsGroup& optics = set.optics[set.particles[i].group];
    Volume image(Shape::square(optics.box), optics.pixel_size);
    simulation.read(i, image.section(0));
    if (i < kShown / 2) gallery.pictures.push_back(to_picture(image, std::to_string(i + 1)));
    filtered.push_back(to_picture(low_passed(image, kLowPass),
                                  formatted("{}, {}", i + 1, content_name(simulation.content(i)))));
  }
  std::ranges::move(filtered, std::back_inserter(gallery.pictures));
  job.report().section("Simulation");
  job.report().gallery(gallery);
  job.report().gallery(map_gallery("True map", truth));
  report_views(job.report(), set, {});
}

}  // namespace

std::vector<Output> simulation_outputs() {
  return {{"particles", DataKind::kParticles, "particles.star",
           "The images with their CTFs and half sets, but no poses."},
          {"truth", DataKind::kParticles, "truth.star",
           "Each particle's true pose, contrast, and content or position."},
          {"truth_map", DataKind::kMap, "truth.mrc", "The true map, with the B-factor, on the images' grid."},
          {"stacks", DataKind::kImages, "stacks/", "One stack for each optics group."},
          {"posed", DataKind::kParticles, "posed.star",
           "The true poses, with the optics and defoci of particles.star."},
          {"domain_truth", DataKind::kParticles, "domain_truth.star",
           "The poses and angles of a loose domain, and which particles have it."},
          {"domain_map", DataKind::kMap, "domain.mrc", "The true map of that domain alone."},
          {"domain_mask", DataKind::kMask, "domain_mask.mrc", "A soft mask round it."},
          {"rest_mask", DataKind::kMask, "rest_mask.mrc", "A soft mask round the rest of the specimen."}};
}

void write_simulation(Job& job, const ParticleSimulation& simulation, PixelType type) {
  const Column names = write_images(job, simulation, type);
  job.progress().begin("Writing the truth", 0);
  write_particle_table(job.output("truth"), truth_table(simulation, simulation.truth(), names));
  ParticleTable table = truth_table(simulation, simulation.nominal(), names);
  write_particle_table(job.output("posed"), table);
  for (const char* label : {"rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi", "rlnOriginXAngst",
                            "rlnOriginYAngst", "frazilTrueScale", "frazilTrueContent"}) {
    table.rows.remove(label);
  }
  write_particle_table(job.output("particles"), table);
  const Volume truth = simulation.truth_map();
  write_volume(job.output("truth_map"), truth);
  if (simulation.domain()) write_domain(job, simulation, names);
  report_simulation(job, simulation, truth);
}

}  // namespace frazil
