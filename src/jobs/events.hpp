// The lines of events.jsonl. The worker sends its supervisor the same lines, and the supervisor writes the
// file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "host/gpu/diagnosis.hpp"
#include "jobs/record.hpp"
#include "jobs/report/figures.hpp"

namespace frazil {

inline constexpr int kEventsFormatVersion = 1;

struct StartEvent {
  int format_version = kEventsFormatVersion;
  std::string type = {};
  int attempt = 0;
};

struct StepEvent {
  std::string step = {};
  std::uint64_t total = 0;
};

struct ProgressEvent {
  std::string step = {};
  std::uint64_t done = 0, total = 0;
  double idle_seconds = 0;  ///< since the worker last completed any work; it is not logged
};

struct NoteEvent {
  std::string text;
};

struct WarningEvent {
  std::string text;
};

struct ResultEvent {
  std::string name;
  Value value;
  std::string label, unit;
};

struct ChoiceEvent {
  std::string name;
  Value value;
  std::string unit, reason;
};

/// The middle of report.html. It is passed to the supervisor but not logged.
struct ReportEvent {
  std::string html;
};

/// Where the next worker computes, as in JobRecord.
struct DeviceEvent {
  std::string device = "cpu";
  std::vector<GpuRecord> gpus = {};
  DriverRecord driver = {};
};

/// The job waits for a GPU. There is a sentence for each.
struct WaitEvent {
  std::vector<std::string> holders;
};

/// What a worker expects to need, and at its end how long it was in parallel loops. Either may be 0. It is
/// not logged.
struct UsageEvent {
  std::uint64_t memory_estimate = 0;  ///< bytes
  double parallel_seconds = 0;
};

struct EndEvent {
  JobState state = JobState::kDone;
};

/// A GpuFailure is a worker's last word. It is not logged, as the Fallback that follows says more.
using Event = std::variant<StartEvent, StepEvent, ProgressEvent, NoteEvent, WarningEvent, ResultEvent,
                           ChoiceEvent, Output, ReportEvent, Incident, Failure, EndEvent, DeviceEvent,
                           WaitEvent, Fallback, GpuFailure, TaskWork, UsageEvent>;

/// One line of JSON, stamped with the time, without its newline.
std::string event_line(const Event& event);
std::string plot_event(const Plot& plot);
std::string plot_event(const Histogram& histogram);
std::string plot_event(const HeatMap& heat_map);

/// Nothing for a plot, a kind that this version does not know, or a torn line.
std::optional<Event> parse_event(std::string_view line);

}  // namespace frazil
