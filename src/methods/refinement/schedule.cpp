#include "methods/refinement/schedule.hpp"

#include <algorithm>

#include "methods/reconstruction/references.hpp"

namespace frazil {
namespace {

constexpr std::size_t kFirstSample = 6000, kGrowth = 4;
constexpr int kMaxIterations = 60;
constexpr double kGain = 1.005;

std::size_t or_all(std::size_t sample, std::size_t particles) {
  return 2 * sample > particles ? particles : sample;
}

}  // namespace

Schedule::Schedule(std::size_t particles) : particles_(particles), sample_(or_all(kFirstSample, particles)) {}

bool Schedule::gave_up() const {
  return iteration_ >= kMaxIterations;
}

void Schedule::record(std::span<const double> fsc, const IterationSummary& summary, bool is_learning) {
  ++iteration_;
  const double shell = effective_shell(fsc);
  stalled_ = shell > kGain * best_ ? 0 : stalled_ + 1;
  best_ = std::max(best_, shell);
  // A nearly spherical particle can idle for many iterations while its poses wander, and then take off.
  // Where nearly all poses are sharp and have stayed, the next iteration would only repeat this one.
  const bool are_sharp = summary.angle_error <= 2;
  const int patience =
      are_sharp ? (is_learning || summary.unsettled > 0.15 ? 2 : 1) : (summary.unsettled > 0.5 ? 8 : 2);
  const bool over = stalled_ >= patience || iteration_ >= kMaxIterations;
  if (over && sample_ < particles_) {
    sample_ = iteration_ >= kMaxIterations ? particles_ : or_all(kGrowth * sample_, particles_);
    stalled_ = 0;
  } else {
    finished_ = over;
  }
}

}  // namespace frazil
