#include <algorithm>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/estimates.hpp"
#include "jobs/exposure_loop.hpp"
#include "jobs/extraction/extraction.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBatch = 32;  // images

CutMicrograph cut_micrograph(const Job& job, const Exposures& micrographs, std::size_t row,
                             std::vector<BoxCentre> centres, BoxSizes sizes, const fs::path& file) {
  if (centres.empty()) return {};
  const Values& given = job.parameters();
  if (has_ctf_fits(micrographs.table.rows)) {  // A bad fit sets the micrograph aside.
    read_ctf_fit(micrographs.table.rows, row);
    read_defocus_surface(micrographs.table.rows, row);
  }
  Volume image = read_micrograph(micrographs, row);
  CutMicrograph cut{.shape = image.shape(), .margin = given.real("margin") / image.pixel_size};
  if (sizes.cut > std::min(cut.shape.nx, cut.shape.ny)) {
    throw InputError(
        micrographs.files[row],
        formatted("is {} × {} pixels, less than the box of {}", cut.shape.nx, cut.shape.ny, sizes.cut),
        "Give a smaller --box.");
  }
  std::erase_if(centres, [&](BoxCentre centre) { return !cut.holds(centre); });
  if (centres.empty()) return cut;
  if (given.real("outliers") > 0) cut.outliers = replace_lone_outliers(image, given.real("outliers"));
  MrcStackWriter stack(file, Shape::square(sizes.cropped), image.pixel_size * sizes.cut / sizes.cropped,
                       stack_pixel_type(job));
  const BoxStyle style{.invert = !given.flag("no-invert"), .blank_edges = given.flag("blank-edges")};
  for (std::size_t first = 0; first < centres.size(); first += kBatch) {
    const std::span batch = std::span(centres).subspan(first, std::min(kBatch, centres.size() - first));
    const ImageStack images = cut_particle_boxes(image, batch, sizes, style);
    stack.append({images.data(), images.size()});
  }
  stack.commit();
  return cut;
}

std::vector<CutMicrograph> cut_micrographs(Job& job, Exposures& micrographs, const ExtractionPlan& plan,
                                           std::span<const BoxSizes> sizes,
                                           std::span<const fs::path> stacks) {
  std::vector<std::vector<BoxCentre>> centres(micrographs.size());
  for (std::size_t row = 0; row < plan.hosts.size(); ++row)
    centres[plan.hosts[row]].push_back(plan.centres[row]);
  const auto sizes_of = [&](std::size_t row) { return sizes[micrographs.groups[row]]; };
  const std::size_t box = Shape::square(std::ranges::max(sizes, {}, &BoxSizes::cut).cut).size();
  const ExposureStep step{
      .title = "Extracting",
      .bytes_each = sizeof(float) * (2 * largest_micrograph(micrographs).size() + (kBatch + 4) * box),
      .bytes_shared = sizeof(std::uint64_t) * plan.hosts.size() * 2 * (plan.table.rows.columns().size() + 8),
      .remedy = "Give a smaller --box, or fewer picks.",
      .depends_on =
          [&](std::size_t row) {
            std::string text = formatted("{} {}", sizes_of(row).cut, sizes_of(row).cropped);
            for (const auto [x, y] : centres[row]) text += formatted(" {},{}", x, y);
            return text;
          },
      .writes =
          [&](std::size_t row) { return std::vector<fs::path>(centres[row].empty() ? 0 : 1, stacks[row]); }};
  return process_exposures<CutMicrograph>(job, micrographs, step, [&](std::size_t row) {
    return cut_micrograph(job, micrographs, row, centres[row], sizes_of(row), stacks[row]);
  });
}

void run(Job& job) {
  Exposures micrographs = load_exposures(job, ExposureKind::kMicrographs);
  ExtractionPlan plan = plan_extraction(job, micrographs);
  const std::vector<BoxSizes> sizes = choose_extraction_sizes(job, micrographs, plan);
  std::vector<fs::path> stacks = exposure_names(micrographs);
  const fs::path folder = job.output("stacks");
  for (fs::path& stack : stacks) stack = (folder / stack) += ".mrcs";

  const std::vector<CutMicrograph> cuts = cut_micrographs(job, micrographs, plan, sizes, stacks);
  save_faults(job, micrographs);
  const ParticleTable particles = extracted_table(job, micrographs, std::move(plan), cuts, sizes, stacks);
  save_table(job, particles);
  std::uint64_t outliers = 0;
  for (const CutMicrograph& cut : cuts) outliers += cut.outliers;
  job.result("outlier_pixels", outliers);
  report_extraction(job, particles);
}

std::vector<Parameter> size_parameters() {
  return {{.name = "box",
           .type = ParameterType::kInteger,
           .help = "The side of the square to cut, in the micrographs' pixels. It must be even.",
           .unit = "pixels",
           .automatic = "from the diameter and the defocus",
           .minimum = 16,
           .maximum = 4096},
          {.name = "diameter",
           .help = "The particle's longest extent, by which the box is chosen.",
           .unit = "Å",
           .automatic = "from the job that picked",
           .minimum = 10,
           .maximum = 10000},
          {.name = "resolution",
           .help = "The finest detail wanted. The chosen box holds its signal, which defocus spreads, and "
                   "the chosen pixels are a third of it.",
           .unit = "Å",
           .automatic = "three final pixels, and 4 Å at best",
           .minimum = 0.5,
           .maximum = 1000},
          {.name = "resize",
           .type = ParameterType::kInteger,
           .help = "The final box, reached by Fourier cropping. It must be even.",
           .unit = "pixels",
           .automatic = "no cropping",
           .minimum = 16,
           .maximum = 4096},
          {.name = "pixel-size",
           .help = "Crops to about this pixel size, in place of --resize, but never below the micrographs'.",
           .unit = "Å",
           .automatic = "no cropping",
           .minimum = 0.05,
           .maximum = 200}};
}

std::vector<Parameter> parameters() {
  const auto flag = [](const char* name, const char* help) {
    return Parameter{.name = name, .type = ParameterType::kFlag, .help = help};
  };
  std::vector<Parameter> all = size_parameters();
  all.insert(
      all.end(),
      {float16_parameter(),
       flag("no-invert",
            "Keeps the contrast, for micrographs that show protein white, as negative stain does."),
       flag("blank-edges",
            "Fills what lies beyond the micrograph with the background's level, rather than repeat its edge "
            "as RELION does."),
       {.name = "outliers",
        .help = "Replaces lone pixels that lie this many deviations from their neighbours; 0 replaces none.",
        .default_value = "6",
        .minimum = 0,
        .maximum = 1000},
       {.name = "margin",
        .help = "Leaves out the particles whose centres lie nearer than this to the micrograph's edge.",
        .unit = "Å",
        .default_value = "0",
        .minimum = 0,
        .maximum = 10000},
       flag("no-recentre", "Cuts aligned particles where they were cut before, and keeps their origins."),
       {.name = "duplicate-distance",
        .help = "Of particles that recentring brings nearer than this, one is kept; 0 keeps all.",
        .unit = "Å",
        .default_value = "20",
        .minimum = 0,
        .maximum = 10000},
       flag("micrograph-ctf", "Gives --particles their micrographs' CTF fits in place of their own.")});
  return all;
}

Resources estimate(const JobRecord& record) {
  const std::uint64_t each =
      3 * sizeof(float) * sample_exposure(record, ExposureKind::kMicrographs).shape.size();
  return {.memory_bytes = each + 4 * table_memory(record, "picks") + table_memory(record, "particles"),
          .bytes_each_thread = each};
}

}  // namespace

JobType extract_job() {
  return {
      .name = "extract",
      .summary = "Cuts particles out of micrographs.",
      .description =
          "Each image is inverted, cropped in Fourier space, and scaled so that its background has no slope, "
          "mean 0 and deviation 1. Each particle gets the defocus at its place. Picks on micrographs that "
          "are not listed are left out.\n\n"
          "With --particles it extracts again, centred on the refined origins. Ids, half sets, poses, "
          "refined defoci and all other columns are kept.",
      .example = "--micrographs fitted --picks picked --pixel-size 3 --out particles",
      .inputs = {exposures_input(ExposureKind::kMicrographs),
                 {.name = "picks",
                  .kind = DataKind::kPicks,
                  .help = "A file of picks, in any format that `import` reads.",
                  .optional = true},
                 {.name = "particles",
                  .kind = DataKind::kParticles,
                  .help = "Particles to extract again. Their old images are not needed.",
                  .optional = true}},
      .parameters = parameters(),
      .outputs = {{"particles", DataKind::kParticles, "particles.star", "The particles, in the order given."},
                  {"stacks", DataKind::kImages, "stacks/", "Their images, in one stack for each micrograph."},
                  rejected_exposures_output(ExposureKind::kMicrographs)},
      .estimate = estimate,
      .run = run,
      .can_split = true};
}

}  // namespace frazil
