#include "engine/catalog/job_log.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/queue/verdict.hpp"
#include "formats/file.hpp"
#include "host/system_files.hpp"
#include "jobs/json.hpp"
#include "jobs/json_reader.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// From `offset` on, which is moved past them, but no more than the last `most` bytes.
std::vector<std::string> whole_lines(const fs::path& file, std::uint64_t& offset, std::uint64_t most) {
  try {
    const InputFile input(file);
    if (offset > input.size()) offset = 0;  // The job has been started afresh.
    offset = std::max(offset, input.size() - std::min(most, input.size()));
    std::string text(input.size() - offset, ' ');
    input.read(offset, std::as_writable_bytes(std::span(text)));
    text.resize(text.rfind('\n') + 1);
    offset += text.size();
    return split_at(text, "\n");
  } catch (const Error&) {
    return {};
  }
}

/// Nothing if the line is damaged.
std::optional<std::string> time_of_event(const std::string& line) {
  try {
    return parse_json(line).at("time").get<std::string>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::string> JobLog::read_more() {
  constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20U;
  std::vector<std::pair<std::string, std::string>> timed;
  const auto add_note = [&](const std::string& time, const std::string& text) {
    timed.emplace_back(
        time, json_text({{"time", time}, {"event", "note"}, {"text", text}, {"queue_attempt", attempt_}}));
  };
  for (; exists(Attempt(folder_, attempt_).folder()); ++attempt_, has_told_launch_ = false) {
    const Attempt attempt(folder_, attempt_);
    const Launch launch = attempt.launch().value_or(Launch());
    const bool was_placed = launch.cores > 0 || !launch.host.empty();
    if (!std::exchange(has_told_launch_, true) && was_placed) add_note(launch.time, launch_text(launch));
    const std::optional<Verdict> verdict = attempt.verdict();
    if (!verdict) break;
    if (verdict->tries_again) add_note(verdict->time, verdict_text(*verdict));
  }
  for (std::string& line : whole_lines(folder_ / kEventsFile, offset_, kMostBytes)) {
    if (std::optional<std::string> time = time_of_event(line))
      timed.emplace_back(std::move(*time), std::move(line));
  }
  std::ranges::stable_sort(timed, {}, [](const auto& line) -> const std::string& { return line.first; });
  std::vector<std::string> lines;
  lines.reserve(timed.size());
  for (auto& line : timed) lines.push_back(std::move(line.second));
  return lines;
}

ProgressEvent latest_progress(const fs::path& folder) {
  std::uint64_t offset = 0;
  const std::vector<std::string> lines = whole_lines(folder / kEventsFile, offset, std::uint64_t{1} << 18U);
  for (const std::string& line : std::views::reverse(lines)) {
    const Event event = parse_event(line).value_or(NoteEvent());
    if (const auto* progress = std::get_if<ProgressEvent>(&event)) return *progress;
    if (const auto* step = std::get_if<StepEvent>(&event)) return {.step = step->step, .total = step->total};
    if (std::holds_alternative<WaitEvent>(event)) return {.step = "Waiting for a GPU"};
    if (std::holds_alternative<StartEvent>(event) || std::holds_alternative<DeviceEvent>(event)) break;
  }
  return {.step = "Starting"};
}

}  // namespace frazil
