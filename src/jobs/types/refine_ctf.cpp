#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/refinement/ctf_report.hpp"
#include "jobs/refinement/prediction_inputs.hpp"
#include "methods/alignment/noise.hpp"

namespace frazil {
namespace {

CtfTerms chosen_terms(const Values& given) {
  CtfTerms terms{.defocus = !given.flag("no-defocus")};
  std::erase_if(terms.groups, [&](Term term) {
    return given.flag(term == Term::kAnisotropy || term == Term::kSize ? "no-magnification"
                                                                       : "no-aberrations");
  });
  if (terms.defocus || !terms.groups.empty()) return terms;
  throw InputError("refine-ctf", "its flags leave nothing to refine", "Leave one of them out.");
}

void run(Job& job) {
  const CtfTerms terms = chosen_terms(job.parameters());
  LoadedParticles particles = load_alignable(job, {.poses = true});
  ParticleSet& set = particles.set;
  check_raw_images(job, set, "refining the CTF");
  PredictionSettings settings = read_prediction_settings(job, set);
  job.require_memory(ctf_refinement_bytes(set, settings.diameter) + table_bytes(particles.table.rows),
                     "Downsample the particles.");

  const JobBench bench(job, particles);
  job.progress().begin("Measuring the noise", 0);
  const NoiseSpectra noise = estimate_noise(*bench, set);
  CtfRefinement refinement(*bench, set, std::move(settings), terms);
  const auto state = [&](Archive& archive) { archive(refinement); };
  job.checkpoints().restore(state);
  refinement.run(noise, state);

  const CtfFindings& findings = refinement.findings();
  save_particles(job, particles, {.ctfs = findings.any_kept()});
  job.result("rounds", findings.rounds);
  job.result("used_given_map", findings.used_given_map);
  report_ctf_refinement(job, findings, set);
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  return sketch.beside(ctf_refinement_bytes(sketch.set, sketch.diameter));
}

}  // namespace

JobType refine_ctf_job() {
  std::vector<Parameter> parameters = prediction_parameters();
  for (const auto& [name, help] : {std::pair{"no-defocus", "Leaves each particle's defocus as it is."},
                                   {"no-aberrations", "Leaves each optics group's aberrations."},
                                   {"no-magnification", "Leaves its magnification."}})
    parameters.push_back({.name = name, .type = ParameterType::kFlag, .help = help});
  return {.name = "refine-ctf",
          .summary = "Refines each particle's defocus, and the aberrations of each optics group.",
          .description =
              "For each optics group it tries beam tilt, trefoil, defocus, astigmatism, spherical "
              "aberration, tetrafoil "
              "and magnification. A change is kept only if data that it was not fitted to agree with it. "
              "Little shows "
              "before the map passes about 4 Å. With image shift, run `group-exposures` first.\n\n"
              "The images are set against half maps that it makes from them, or against --map if that is "
              "better and not "
              "made from them. Poses stay as they are, so refine again afterwards.",
          .example = "--particles refined --map refined --out ctf_refined",
          .inputs = {particles_input(), posed_map_input(), mask_input()},
          .parameters = std::move(parameters),
          .outputs = {particles_output(), rejected_output()},
          .estimate = estimate,
          .run = run,
          .can_use_gpu = true};
}

}  // namespace frazil
