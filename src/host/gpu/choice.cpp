#include "host/gpu/choice.hpp"

#include <algorithm>
#include <csignal>
#include <functional>
#include <utility>

namespace frazil {
namespace {

using Gpus = std::vector<VisibleGpu>;

constexpr double kPatience = 600;
/// Of a worker, by GPUs that had just let the self-test in. More mean that they are not merely busy.
constexpr int kMostRefusals = 3;

std::string label(const VisibleGpu& gpu) {
  return gpu.selector + " (" + gpu.info.name + ")";
}

std::string held_text(const PooledGpu& pooled) {
  return label(pooled.gpu) + " is held by " + pooled.holders + ".";
}

/// A worker that was killed looks like another program until the driver has cleared up after it.
bool may_hold_dying_job(const PooledGpu& pooled) {
  return pooled.seen_leased &&
         std::chrono::steady_clock::now() - *pooled.seen_leased < std::chrono::seconds(10);
}

std::vector<std::string> uuids_of(std::span<const VisibleGpu> gpus) {
  std::vector<std::string> uuids;
  for (const VisibleGpu& gpu : gpus) uuids.push_back(gpu.selector);
  return uuids;
}

bool had_it_alone(const GpuPool& pool, const VisibleGpu& gpu) {
  return std::ranges::any_of(pool.all(), [&](const PooledGpu& pooled) {
    return pooled.gpu.selector == gpu.selector && pooled.occupancy == Occupancy::kIdle;
  });
}

Fallback fallback_for(const Diagnosis& diagnosis, int code, std::span<const VisibleGpu> gpus) {
  std::string subject = diagnosis.subject;
  if (gpus.size() > 1) subject += " and " + std::to_string(gpus.size() - 1) + " more";
  return {.gpus = uuids_of(gpus),
          .subject = subject,
          .cause = diagnosis.cause,
          .remedy = diagnosis.remedy,
          .code = code};
}

}  // namespace

Gpus allotted_by_slurm(const GpuSurvey& survey) {
  Gpus gpus = survey.gpus;
  const std::vector<std::string> allotted = slurm_gpu_list();
  if (allotted.empty() || inherited_gpu_list() || gpus.size() <= allotted.size()) return gpus;
  std::erase_if(gpus, [&](const VisibleGpu& gpu) {
    const nvml::Device* device = survey.nvml ? survey.nvml->find(gpu.info.uuid) : nullptr;
    return device == nullptr || std::ranges::count(allotted, std::to_string(device->index)) == 0;
  });
  return gpus;
}

Gpus named_by(const DeviceRequest& request, const Gpus& visible) {
  if (request.names().empty()) return visible;
  std::string list;
  for (const VisibleGpu& gpu : visible) list += (list.empty() ? "" : ", ") + label(gpu);
  Gpus gpus;
  for (const std::string& name : request.names()) {
    const auto matches = [&](const VisibleGpu& gpu) { return gpu.selector.starts_with(name); };
    if (const auto count = std::ranges::count_if(visible, matches); count != 1) {
      throw NoGpu(
          "--device",
          "'" + name + "' names " + (count == 0 ? "none" : "several") + " of the GPUs that this job may use",
          "Choose among these: " + list + ".");
    }
    if (std::ranges::none_of(gpus, matches)) gpus.push_back(*std::ranges::find_if(visible, matches));
  }
  return gpus;
}

GpuChoice::GpuChoice(DeviceRequest request, std::string purpose, std::vector<Fallback> earlier,
                     ChoiceObserver& observer)
    : request_(std::move(request)),
      purpose_(std::move(purpose)),
      earlier_(std::move(earlier)),
      observer_(observer),
      patience_(seconds_in_variable("FRAZIL_GPU_WAIT", kPatience, 0)) {
  if (std::ranges::count(earlier_, FallbackReason::kBusy, &Fallback::reason) > 0) patience_ = 0;
  std::erase_if(earlier_, [](const Fallback& one) { return one.reason != FallbackReason::kFailure; });
}

Tick GpuChoice::tick() const {
  return [this] { observer_.choosing(); };
}

Gpus GpuChoice::acquire() {
  if (!std::exchange(has_surveyed_, true)) survey();
  while (pool_.all().size() >= least()) {
    if (!take_or_wait() || !pass_self_tests()) continue;
    pool_.forget_refusals();
    return pool_.held();
  }
  pool_ = {};
  if (!request_.insists_on_gpu()) return {};
  throw NoGpu(shortage_.subject, shortage_.cause,
              shortage_.remedy + " To go on without a GPU, run the same command with --device cpu.");
}

void GpuChoice::survey() {
  if (const std::string why = why_gpus_are_withheld(); !why.empty()) {
    shortage_ = {"--device " + request_.device, why,
                 why.starts_with("Slurm") ? "Ask for one, as with --gres=gpu:1." : "Unset that variable."};
    if (driver_may_be_installed()) do_without(shortage_);
    return;
  }
  for (const Fallback& fallback : earlier_) {
    if (fallback.gpus.empty()) return report(fallback);
  }
  const GpuSurvey found = survey_gpus(tick());
  driver_ = found.driver;
  if (!found.failure) return fill_pool(allotted_by_slurm(found), found);

  shortage_ = diagnose(*found.failure, found.oldest_card(), driver_);
  if (found.is_cpu_machine()) {
    shortage_ = {"--device " + request_.device, "this machine has no NVIDIA card or driver",
                 "Run it on one that has."};
  } else if (found.cards.empty() && found.failure->code == kNoDevice) {
    do_without(shortage_);  // A cluster's nodes often share one system, with or without cards.
  } else {
    observer_.testing(driver_, {});
    report(fallback_for(shortage_, found.failure->code, {}));
  }
}

/// Nothing is broken, so this is no fallback.
void GpuChoice::do_without(const Diagnosis& why) {
  if (!request_.insists_on_gpu()) observer_.remark("Using the CPU: " + why.cause + ".");
}

void GpuChoice::fill_pool(Gpus gpus, const GpuSurvey& survey) {
  if (gpus.empty()) {
    shortage_ = {"--device " + request_.device, "Slurm has not said which of the GPUs are this job's",
                 "Leave CUDA_VISIBLE_DEVICES as Slurm sets it."};
    return do_without(shortage_);
  }
  gpus = named_by(request_, gpus);
  if (least() > 1) std::erase_if(gpus, [](const VisibleGpu& gpu) { return gpu.is_mig(); });
  shortage_ = {"--gpus " + std::to_string(request_.gpus),
               "this job can use only " + std::to_string(std::max<std::size_t>(1, gpus.size())) + " at once",
               "Ask for fewer."};
  if (gpus.size() < least()) return;

  const auto unfit = std::ranges::stable_partition(gpus, [](const VisibleGpu& gpu) { return !gpu.failure; });
  pool_ = GpuPool({gpus.begin(), unfit.begin()}, survey.nvml, purpose_);
  pass_over({unfit.begin(), unfit.end()});
  for (const Fallback& fallback : earlier_) {
    const std::size_t before = pool_.all().size();
    for (const VisibleGpu& gpu : gpus) {
      if (std::ranges::count(fallback.gpus, gpu.selector) > 0) pool_.remove(gpu);
    }
    if (pool_.all().size() < before) report(fallback);
  }
}

void GpuChoice::pass_over(Gpus unfit) {
  // Beside cards that do the work, one that is old or kept for the display is no cause for alarm.
  const bool is_short = pool_.all().size() < least();
  if (is_short) observer_.testing(driver_, {});
  for (auto first = unfit.begin(); first != unfit.end();) {
    const GpuFailure failure = first->failure.value_or(GpuFailure());
    const auto is_alike = [&](const VisibleGpu& gpu) {
      return gpu.failure && gpu.failure->cause == failure.cause;
    };
    const std::span alike(first, std::stable_partition(first, unfit.end(), is_alike));
    first += std::ssize(alike);
    if (is_short) {
      give_up(alike, failure);
    } else {
      for (const VisibleGpu& gpu : alike)
        observer_.remark("Passing over " + label(gpu) + ": " + failure.cause + ".");
    }
  }
}

bool GpuChoice::take_or_wait() {
  const Occupancy busiest = patience_ > 0 ? Occupancy::kLightUse : Occupancy::kRoomLeft;
  const bool has_taken = pool_.take(least(), request_.gpus, busiest, tick());
  // It lists the GPUs that other programs hold: the ones that were taken, or else the ones in the way.
  Fallback fallback{.reason = FallbackReason::kBusy,
                    .remedy = "FRAZIL_GPU_WAIT sets how many seconds a job waits for other programs.",
                    .next = has_taken ? NextDevice::kSharedGpu : NextDevice::kCpu};
  std::vector<std::string> holders;
  for (const PooledGpu& pooled : pool_.all()) {
    if (pooled.occupancy <= Occupancy::kLightUse) continue;
    holders.push_back(held_text(pooled));
    if (pooled.occupancy == Occupancy::kLeased || (has_taken && !pooled.lease)) continue;
    fallback.gpus.push_back(pooled.gpu.selector);
    fallback.cause +=
        (fallback.subject.empty() ? "" : "; " + label(pooled.gpu) + " ") + "is held by " + pooled.holders;
    if (fallback.subject.empty()) fallback.subject = label(pooled.gpu);
  }
  const bool no_job_will_free_one =
      fallback.gpus.size() == pool_.all().size() && std::ranges::none_of(pool_.all(), may_hold_dying_job);
  if (has_taken) {
    if (!fallback.gpus.empty()) observer_.fell_back(fallback);
  } else if (patience_ <= 0 && no_job_will_free_one && !request_.insists_on_gpu()) {
    pool_ = {};
    observer_.fell_back(fallback);
  } else {
    observer_.waiting(holders);
    WatchTimer waited;
    pool_.wait([&] {
      waited.read();
      observer_.choosing();
    });
    if (!fallback.gpus.empty()) patience_ -= waited.read().count();
  }
  return has_taken;
}

bool GpuChoice::pass_self_tests() {
  const Gpus gpus = pool_.held();
  observer_.testing(driver_, gpus);
  for (const VisibleGpu& gpu : gpus) {
    const std::optional<GpuFailure> failure = self_test(gpu, pool_.lease(gpu), tick());
    if (!failure) continue;
    if (means_busy(*failure, gpu.info.mode)) {
      pool_.note_refusal(gpu);
    } else {
      give_up(std::span(&gpu, 1), *failure);
    }
    return false;
  }
  return true;
}

void GpuChoice::equip(ChildLaunch& worker) const {
  const Gpus gpus = pool_.held();
  for (const VisibleGpu& gpu : gpus) worker.shared_descriptors.push_back(pool_.lease(gpu).descriptor());
  if (!gpus.empty()) worker.variables.push_back(visible_devices_variable(gpus));
}

bool GpuChoice::suspects(const WorkerEnd& end) const {
  const bool is_from_outside =
      end.fate == WorkerFate::kKilled && (end.status == SIGKILL || end.status == SIGXCPU);
  return end.was_lost() && !is_from_outside && !pool_.held().empty();
}

void GpuChoice::take_suspicion(const WorkerEnd& end) {
  // A disk can stall a worker too, and the CPU may cost days. So the first time, only the next self-test
  // judges. The second time these GPUs are given up, and the third time all.
  if (++suspicions_ == 1 && end.fate != WorkerFate::kUnkillable) return;
  Gpus gpus = pool_.held();
  for (const PooledGpu& pooled : pool_.all()) {
    if (suspicions_ > 2 && !pooled.lease) gpus.push_back(pooled.gpu);
  }
  give_up(gpus, {.fault = end.fate == WorkerFate::kKilled ? GpuFault::kDriverError : GpuFault::kHung,
                 .subject = gpus.front().info.uuid,
                 .cause = "was in use when the worker " + end.cause +
                          (suspicions_ > 1 ? ", and a worker had been lost so before" : "")});
}

void GpuChoice::take_failure(const GpuFailure& failure) {
  Gpus gpus = pool_.held();
  require(!gpus.empty(), "a worker that has a GPU");
  const auto is_named = [&](const VisibleGpu& gpu) { return gpu.info.uuid == failure.subject; };
  if (std::ranges::any_of(gpus, is_named)) std::erase_if(gpus, std::not_fn(is_named));
  if (means_busy(failure, gpus.front().info.mode) && ++refusals_ <= kMostRefusals)
    return pool_.note_refusal(gpus.front());
  if (failure.fault == GpuFault::kOutOfMemory && had_it_alone(pool_, gpus.front())) {
    for (const PooledGpu& pooled : pool_.all()) {
      if (!pooled.lease && pooled.gpu.info.memory <= gpus.front().info.memory) gpus.push_back(pooled.gpu);
    }
  }
  give_up(gpus, failure);
}

void GpuChoice::give_up(std::span<const VisibleGpu> gpus, const GpuFailure& failure) {
  for (const VisibleGpu& gpu : gpus) pool_.remove(gpu);
  GpuFailure named = failure;
  if (named.subject == gpus.front().info.uuid) named.subject = gpus.front().selector;
  Fallback fallback = fallback_for(diagnose(named, gpus.front().card(), driver_), failure.code, gpus);
  if (failure.fault == GpuFault::kOutOfMemory) fallback.reason = FallbackReason::kMemory;
  report(fallback);
}

void GpuChoice::report(Fallback fallback) {
  shortage_ = {fallback.subject, fallback.cause, fallback.remedy};
  fallback.next = request_.insists_on_gpu() ? NextDevice::kNone : NextDevice::kCpu;
  if (pool_.all().size() >= least()) fallback.next = NextDevice::kOtherGpu;
  observer_.fell_back(std::move(fallback));
}

}  // namespace frazil
