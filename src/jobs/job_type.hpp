// A job type is declared once. Its flags, validation, help and reference page all come from that declaration.
//
// To add one, write src/jobs/types/blur_map.cpp. The build finds the file and calls blur_map_job():
//
//     void run(Job& job) {
//       Volume map = read_map(job.input("map").file);
//       blur(map, job.parameters().real("width"));
//       write_map(job.output("map"), map);
//     }
//
//     JobType blur_map_job() {
//       return {.name = "blur-map",
//               .summary = "Blurs a map.",
//               .inputs = {{.name = "map", .kind = DataKind::kMap, .help = "The map to blur."}},
//               .parameters = {{.name = "width", .help = "Of the blur.", .unit = "Å", .required = true}},
//               .outputs = {{.name = "map", .kind = DataKind::kMap, .file = "map.mrc", .help = "Blurred."}},
//               .run = run};
//     }
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/parameter.hpp"

namespace frazil {

class Job;
struct JobRecord;

/// What a file holds. It decides which output of an earlier job feeds which input of a later one.
enum class DataKind : std::uint8_t {
  kParticles,
  kMap,
  kMask,
  kModel,
  kMovies,
  kMicrographs,
  kPicks,
  kImages,
  kOther
};

/// The name in job.json and in messages: "particles", "map"…
std::string_view kind_name(DataKind kind);

/// `--name SOURCE`. From a job's folder it takes the output of the same name, or else the first of its kind.
struct Input {
  std::string name = {};  ///< lower case, with hyphens
  DataKind kind = DataKind::kOther;
  std::string help = {};
  bool optional = false;
  bool repeatable = false;
  /// Repeatable, with patterns such as `movies/*.tif` expanded. The files are not opened, so a bad one is
  /// the job's to set aside.
  bool takes_files = false;
  /// It names a job and none of its outputs, so its file is that job's job.json.
  bool is_whole_job = false;
};

/// A file that the job may write, or a folder of them.
struct Output {
  std::string name = {};  ///< what follows the dot in DIR.name: "map", "half_a", "rejected"
  DataKind kind = DataKind::kOther;
  std::string file = {};  ///< relative to the job's folder; a folder's name ends with a slash
  std::string help = {};
};

/// What a queue should book for a job.
struct Resources {
  std::uint64_t memory_bytes = 0;
  std::uint64_t bytes_each_thread = 0;  ///< more, which it can do with less of by using fewer at once
  int most_threads = 0;                 ///< that it can keep busy; 0 for any number
  std::uint64_t cache_bytes = 0;        ///< of particles that it would copy to the SSD cache
};

struct JobType {
  std::string name = {};
  std::string summary = {};      ///< one short sentence
  std::string description = {};  ///< paragraphs, parted by blank lines
  std::string example = {};      ///< arguments, as typed after the job's name
  std::vector<Input> inputs = {};
  std::vector<Parameter> parameters = {};
  std::vector<Output> outputs = {};
  /// For a queue, from no more than tables and headers; see estimates.hpp. Without one, a job counts as a
  /// small tool. It may be rough: if Job::require_memory() then refuses, the job is run again with enough.
  std::function<Resources(const JobRecord&)> estimate = {};
  /// Does the work. After an interruption it is called again from the top, and finds its checkpoint.
  std::function<void(Job&)> run = {};
  /// A workflow, which runs other jobs. Outside a project its folder becomes one.
  bool makes_project = false;
  /// It computes on Job::devices(), so it is given a GPU if one works.
  bool can_use_gpu = false;
  /// Its method heeds Checkpoints::should_finish().
  bool can_finish_early = false;
  /// Its long loops go through Job::tasks(), so it takes --tasks and --nodes.
  bool can_split = false;
};

/// Every type in src/jobs/types, by name.
std::span<const JobType> job_types();

/// Throws InputError, with the nearest name, if there is none.
const JobType& find_job_type(std::span<const JobType> types, std::string_view name);

}  // namespace frazil
