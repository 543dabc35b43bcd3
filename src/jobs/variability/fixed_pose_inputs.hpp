// What the jobs that look for differences between aligned particles share.
#pragma once

#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "methods/variability/consensus.hpp"

namespace frazil {

Input focus_mask_input();
Parameter fixed_pose_resolution_parameter(
    std::string automatic = "8 Å, but from a 20th to a 40th of the diameter");

/// Loads the particles, which need poses, both half sets, and enough for so many classes or components.
LoadedParticles load_posed(Job& job, int classes);

/// --diameter, --resolution, --mask and, if the job has it, --symmetry. The diameter is measured on --map or
/// the particles' own.
FixedPoseSettings read_fixed_pose_settings(Job& job, const Workbench& bench, const ParticleSet& set);

/// If --resolution was not given.
void tell_resolution(Job& job, const FixedPoseSettings& settings, const std::string& reason);

/// Requires the method's memory, and lets it keep images in some of the rest.
void share_memory(const Job& job, const LoadedParticles& particles, std::uint64_t method_bytes,
                  FixedPoseSettings& settings);

/// For an estimate: the settings, with the room that keeping the images is worth booking.
FixedPoseSettings sketch_fixed_pose_settings(const JobRecord& record, const ParticleSketch& sketch);

}  // namespace frazil
