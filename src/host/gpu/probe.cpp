#include "host/gpu/probe.hpp"

#include <algorithm>
#include <sstream>

#include "host/gpu/probe_answer.hpp"
#include "host/gpu/system.hpp"

namespace frazil {
namespace {

/// NVML is only an aid, so it is not given as long as the driver.
constexpr double kNvmlSeconds = 20;

ChildLaunch launch(const char* question) {
  return {.arguments = {"frazil", std::string(kGpuProbeFlag), question}};
}

/// Reads the last line with this tag, if there is one.
template <class... T>
bool read(const Answer& answer, const char* tag, T&... values) {
  const auto has_tag = [&](const Fields& line) { return line.front() == tag; };
  const auto last = std::find_if(answer.lines.rbegin(), answer.lines.rend(), has_tag);
  if (last != answer.lines.rend()) (void)probe::Line (*last)(values...);
  return last != answer.lines.rend();
}

/// What the child reported, or else how it failed to finish `task`.
std::optional<GpuFailure> failure_in(const Answer& answer, const std::string& subject, const char* task) {
  if (GpuFailure failure; read(answer, probe::kFailureTag, failure)) return failure;
  if (answer.end == AnswerEnd::kWhole) return std::nullopt;
  std::ostringstream cause;
  if (answer.end == AnswerEnd::kDied) {
    cause << "did not finish " << task << ": the process " << answer.cause;
    return GpuFailure{GpuFault::kDriverError, 0, subject, cause.str()};
  }
  cause << "hung: it did not finish " << task << " within " << gpu_time_limit() << " s";
  return GpuFailure{GpuFault::kHung, 0, subject, cause.str()};
}

/// The driver calls a MIG instance "GPU-…", but CUDA_VISIBLE_DEVICES takes only its "MIG-…".
std::string selector_of(const cuda::GpuInfo& gpu, const GpuSurvey& survey) {
  constexpr int kFirstWithInstanceUuids = 11040;
  const std::string as_instance = "MIG-" + gpu.uuid.substr(4);
  for (const std::string& entry : inherited_gpu_list().value_or(std::vector<std::string>())) {
    if (entry.starts_with("MIG-" + gpu.uuid + "/")) return entry;  // as drivers before 470 name one
    if (entry.size() > 4 && as_instance.starts_with(entry)) return as_instance;
  }
  if (const nvml::Device* device = survey.nvml ? survey.nvml->find(gpu.uuid) : nullptr) return device->uuid;
  const bool is_instance = gpu.name.find(" MIG ") != std::string::npos;
  return is_instance && survey.driver.version >= kFirstWithInstanceUuids ? as_instance : gpu.uuid;
}

void add_gpus(GpuSurvey& survey, const Answer& answer) {
  for (const Fields& line : answer.lines) {
    if (line.front() != probe::kGpuTag) continue;
    VisibleGpu gpu;
    probe::Line{line}(gpu);
    gpu.selector = selector_of(gpu.info, survey);
    if (std::ranges::count(survey.gpus, gpu.selector, &VisibleGpu::selector) == 0) survey.gpus.push_back(gpu);
  }
}

/// Where there is a MIG instance, a process sees it alone. The others that it may use must be named in turn.
void add_gpus_behind_mig(GpuSurvey& survey, const Tick& tick) {
  if (std::ranges::none_of(survey.gpus, &VisibleGpu::is_mig)) return;
  std::vector<std::string> names;
  if (const auto inherited = inherited_gpu_list()) {
    names = *inherited;
  } else if (survey.nvml) {
    for (const nvml::Device& device : survey.nvml->devices) {
      if (!device.is_split && device.error == 0) names.push_back(device.uuid);
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(survey.gpus, name, &VisibleGpu::selector) > 0) continue;
    ChildLaunch alone = launch(probe::kListQuestion);
    alone.variables = {"CUDA_VISIBLE_DEVICES=" + name};
    const Answer answer = ask_child(alone, gpu_time_limit(), tick);
    if (failure_in(answer, name, "starting")) return;  // A bad entry hides all after it.
    add_gpus(survey, answer);
  }
}

/// The PCI bus knows a card's family, and NVML its name.
std::vector<Card> named(std::vector<Card> cards, const nvml::Survey& nvml) {
  for (const nvml::Device& device : nvml.devices) {
    if (!device.parent.empty()) continue;
    auto same = std::ranges::find(cards, device.pci_address, &Card::pci_address);
    if (same == cards.end()) same = cards.insert(same, Card{.pci_address = device.pci_address});
    same->name = device.name;
    if (device.architecture > 0) same->architecture = device.architecture;
  }
  return cards;
}

}  // namespace

double gpu_time_limit() {
  return seconds_in_variable("FRAZIL_GPU_TIMEOUT", 60, 0.001);
}

Card GpuSurvey::oldest_card() const {
  std::vector<Card> all = cards;
  for (const VisibleGpu& gpu : gpus) all.push_back(gpu.card());
  return all.empty() ? Card() : std::ranges::min(all, {}, &Card::architecture);
}

bool GpuSurvey::is_cpu_machine() const {
  return failure && failure->fault == GpuFault::kNoDriver && cards.empty();
}

GpuSurvey survey_gpus(const Tick& tick) {
  GpuSurvey survey;
  survey.cards = installed_cards();
  survey.driver.release = kernel_module_version();
  if (survey.cards.empty() && !driver_may_be_installed()) {
    survey.failure = {GpuFault::kNoDriver, 0, kDriverLibrary, "is not on this machine"};
    survey.nvml.emplace().error = nvml::kNoLibrary;
    return survey;
  }

  const Answer answer = ask_child(launch(probe::kListQuestion), gpu_time_limit(), tick);
  read(answer, probe::kDriverTag, survey.driver.library, survey.driver.version);
  read(answer, probe::kMappedTag, survey.mapped_libraries);
  const std::string library = survey.driver.library.empty() ? kDriverLibrary : survey.driver.library;
  survey.failure = failure_in(answer, library, "starting (cuInit)");
  survey.nvml = ask_nvml(tick);
  if (survey.nvml && survey.driver.release.empty()) survey.driver.release = survey.nvml->driver;

  if (!survey.failure) add_gpus(survey, answer);
  add_gpus_behind_mig(survey, tick);
  if (!survey.failure && survey.gpus.empty())
    survey.failure = {GpuFault::kDriverError, kNoDevice, library, "lists no device"};
  if (!survey.failure) survey.cards.clear();
  if (survey.failure && survey.nvml) survey.cards = named(survey.cards, *survey.nvml);
  return survey;
}

std::optional<nvml::Survey> ask_nvml(const Tick& tick) {
  const Answer answer =
      ask_child(launch(probe::kNvmlQuestion), std::min(kNvmlSeconds, gpu_time_limit()), tick);
  nvml::Survey survey;
  return read(answer, probe::kNvmlTag, survey) ? std::optional(survey) : std::nullopt;
}

std::optional<GpuFailure> self_test(const VisibleGpu& gpu, const GpuLease& lease, const Tick& tick) {
  ChildLaunch test = launch(probe::kTestQuestion);
  test.arguments.push_back(gpu.info.uuid);
  test.shared_descriptors = {lease.descriptor()};
  test.variables = {visible_devices_variable(std::span(&gpu, 1))};
  return failure_in(ask_child(test, gpu_time_limit(), tick), gpu.info.uuid, "the self-test");
}

std::string visible_devices_variable(std::span<const VisibleGpu> gpus) {
  std::string list;
  for (const VisibleGpu& gpu : gpus) list += (list.empty() ? "" : ",") + gpu.selector;
  return "CUDA_VISIBLE_DEVICES=" + list;
}

std::string driver_uuid(std::string_view selector) {
  constexpr std::size_t kPrefix = 4, kDigits = 36;
  if (selector.starts_with("MIG-GPU-")) selector.remove_prefix(kPrefix);
  return "GPU-" + std::string(selector.substr(kPrefix, kDigits));
}

}  // namespace frazil
