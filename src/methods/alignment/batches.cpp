#include "methods/alignment/batches.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/error.hpp"
#include "core/random.hpp"

namespace frazil {

std::vector<BatchPlan> plan_batches(const ParticleSet& set, std::vector<std::size_t> chosen,
                                    std::size_t size) {
  std::ranges::sort(chosen, {}, [&](std::size_t i) {
    return std::tuple(set.particles[i].half, set.particles[i].group, i);
  });
  std::vector<BatchPlan> plans;
  for (const std::size_t i : chosen) {
    const Particle& particle = set.particles[i];
    if (plans.empty() || plans.back().half != particle.half || plans.back().group != particle.group ||
        plans.back().particles.size() == size) {
      plans.push_back({particle.half, particle.group, {}});
    }
    plans.back().particles.push_back(i);
  }
  return plans;
}

std::vector<BatchPlan> plan_batches(const ParticleSet& set, std::size_t size) {
  std::vector<std::size_t> all(set.particles.size());
  std::iota(all.begin(), all.end(), 0);
  return plan_batches(set, std::move(all), size);
}

std::vector<Placement> placements_of(const ParticleSet& set, const BatchPlan& plan, int reference) {
  std::vector<Placement> placements;
  for (const std::size_t i : plan.particles) {
    const Particle& particle = set.particles[i];
    placements.push_back({static_cast<int>(placements.size()), reference, particle.pose, particle.ctf.scale});
  }
  return placements;
}

void begin_batches(Progress& progress, std::string_view step, std::span<const BatchPlan> plans,
                   std::size_t done) {
  const auto count = [](std::span<const BatchPlan> some) {
    return std::transform_reduce(some.begin(), some.end(), std::uint64_t{0}, std::plus<>(),
                                 [](const BatchPlan& plan) { return plan.particles.size(); });
  };
  progress.begin(step, count(plans));
  progress.advance(count(plans.first(done)));
}

void for_each_batch(const Workbench& bench, const BatchLoop& loop,
                    const std::function<void(std::size_t)>& work) {
  std::uint64_t uncounted = 0;
  std::uint64_t& done = loop.done != nullptr ? *loop.done : uncounted;
  const auto save_if_due = [&] {
    if (loop.state && bench.checkpoints.due()) bench.checkpoints.save(loop.state);
  };
  SharedLoop shared{.name = "batches from",
                    .first = done,
                    .result = loop.result,
                    .sums = loop.sums,
                    .state = loop.state,
                    .waiting = save_if_due};
  for (const BatchPlan& plan : loop.plans) {
    shared.name += ' ' + std::to_string(plan.particles.front());
    shared.sizes.push_back(plan.particles.size());
  }
  shared.work = [&](std::size_t first, std::size_t last) {
    for (std::size_t batch = first; batch < last; ++batch) {
      work(batch);
      done = batch + 1;
      bench.progress.advance(shared.sizes[batch]);
      save_if_due();
    }
  };
  share(loop.state ? bench.tasks : nullptr, shared);
  done = loop.plans.size();
}

std::vector<std::size_t> shuffled_particles(const ParticleSet& set, std::uint64_t seed, std::uint64_t round) {
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
  keyed.reserve(set.particles.size());
  for (const Particle& particle : set.particles) {
    keyed.emplace_back(Random{seed, round, particle.uid}.bits(), keyed.size());
  }
  std::ranges::sort(keyed);
  std::vector<std::size_t> order(keyed.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& entry) { return entry.second; });
  return order;
}

std::vector<std::size_t> random_sample(const ParticleSet& set, std::size_t count, std::uint64_t seed,
                                       std::uint64_t round) {
  std::vector<std::size_t> sample = shuffled_particles(set, seed, round);
  sample.resize(std::min(count, sample.size()));
  return sample;
}

const OpticsGroup& finest_group(const ParticleSet& set) {
  require(!set.particles.empty(), "some particles");
  const auto coarseness = [&](const Particle& particle) {
    return std::pair(set.optics[particle.group].pixel_size, -set.optics[particle.group].box);
  };
  return set.optics[std::ranges::min_element(set.particles, {}, coarseness)->group];
}

std::uint64_t batch_bytes(const ParticleSet& set, std::size_t size) {
  const int box = std::ranges::max(set.optics, {}, &OpticsGroup::box).box;
  const auto pixels = static_cast<std::uint64_t>(kPi / 8 * box * box);
  return pixels * sizeof(float) * (3 * std::min(size, set.particles.size()) + 8);
}

const ImageBatch& ImageLoader::load(const BatchPlan& plan, EwaldSheet sheet) {
  batch_.reset();
  if (plan.group != group_) layouts_ = {};
  group_ = plan.group;
  sideband_ = sheet.sideband;
  if (auto& wanted = layouts_[sideband_ + 1]; !wanted)
    wanted = std::make_unique<SliceLayout>(set_.optics[plan.group], max_frequency_, sheet);
  std::vector<ImageRequest> requests;
  for (const std::size_t i : plan.particles) {
    requests.push_back({i, set_.particles[i].ctf});
    requests.back().ctf.scale = 1;
  }
  batch_ = bench_.backend.load(bench_.images, requests, layout(), noise_[plan.group]);
  return *batch_;
}

}  // namespace frazil
