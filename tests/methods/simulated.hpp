// What tests of the particle methods run on.
#pragma once

#include "core/random.hpp"
#include "methods/alignment/batches.hpp"
#include "methods/alignment/map_fit.hpp"
#include "methods/simulation/builtin_specimens.hpp"
#include "methods/simulation/particle_simulation.hpp"

namespace frazil {

class TestBench {
 public:
  explicit TestBench(const ParticleSource& images) : bench_{*backend_, images, progress_, checkpoints_, 1} {}

  const Workbench& operator*() const { return bench_; }
  const Workbench* operator->() const { return &bench_; }

 private:
  std::unique_ptr<Backend> backend_ = make_cpu_backend();
  Progress progress_;
  Checkpoints checkpoints_;
  Workbench bench_;
};

struct Simulated {
  explicit Simulated(const SimulationSettings& settings)
      : images(builtin_specimen({}), settings), bench(images) {}

  ParticleSimulation images;
  TestBench bench;
};

/// Gaussian blobs within 30 Å of the centre of 32 voxels of 4 Å, with their symmetry mates, moved.
inline Volume blob_cluster(const RigidMotion& motion, const Symmetry& symmetry = {}) {
  constexpr int kBox = 32, kCentre = kBox / 2;
  Volume map(Shape::cube(kBox), 4);
  Random random{1};
  for (int blob = 0; blob < std::max(2, 12 / symmetry.order()); ++blob) {
    const Vec3 place = random.uniform(15, 30) * random.rotation().rows[0];
    for (const Mat3& copy : symmetry.operators()) {
      const Vec3 centre = motion.rotation * (copy * place) + motion.shift;
      for (int i = 0; i < std::ssize(map); ++i) {
        const int x = i % kBox - kCentre, y = i / kBox % kBox - kCentre, z = i / kBox / kBox - kCentre;
        const Vec3 apart = Vec3{4.0 * x, 4.0 * y, 4.0 * z} - centre;
        map[i] += static_cast<float>(std::exp(-dot(apart, apart) / 40));
      }
    }
  }
  return map;
}

}  // namespace frazil
