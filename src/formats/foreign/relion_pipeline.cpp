#include "formats/foreign/relion_pipeline.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <set>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/letter_case.hpp"
#include "formats/star.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

struct ProcessType {
  const char* number;  ///< up to RELION 3.1
  const char* name;    ///< from RELION 4 on, its label is "relion." and this in lower case
  const char* like;
};

constexpr std::array kProcessTypes{ProcessType{"0", "Import", "import"},
                                   ProcessType{"1", "MotionCorr", "motion"},
                                   ProcessType{"2", "CtfFind", "ctf"},
                                   ProcessType{"3", "ManualPick", "pick"},
                                   ProcessType{"4", "AutoPick", "pick"},
                                   ProcessType{"5", "Extract", "extract"},
                                   ProcessType{"7", "Select", "select"},
                                   ProcessType{"8", "Class2D", "classify-2d"},
                                   ProcessType{"9", "Class3D", "refine-heterogeneous"},
                                   ProcessType{"10", "Refine3D", "refine"},
                                   ProcessType{"12", "MaskCreate", "make-mask"},
                                   ProcessType{"13", "JoinStar", "join"},
                                   ProcessType{"14", "Subtract", "subtract"},
                                   ProcessType{"15", "PostProcess", "postprocess"},
                                   ProcessType{"16", "LocalRes", "local-resolution"},
                                   ProcessType{"18", "InitialModel", "ab-initio"},
                                   ProcessType{"19", "MultiBody", "flex"},
                                   ProcessType{"20", "Polish", "polish"},
                                   ProcessType{"21", "CtfRefine", "refine-ctf"},
                                   ProcessType{"99", "External", ""}};

std::string without_last_slash(std::string name) {
  while (name.ends_with('/')) name.pop_back();
  return name;
}

/// RELION 4 replaced each column of numbers by one of labels.
std::string label_or_number(const Table& table, const std::string& column, std::size_t row) {
  const Column* found = table.has(column + "Label") ? table.find(column + "Label") : table.find(column);
  if (found == nullptr) return "";
  const std::optional<std::int64_t> number = found->integer(row);
  return number ? std::to_string(*number) : lower_case(found->text(row));
}

void set_type(RelionProcess& process, std::string label) {
  if (label.starts_with("relion.")) label.erase(0, label.find('.') + 1);
  process.type = process.name.substr(0, process.name.find('/'));
  for (const std::string& word : {lower_case(process.type), label.substr(0, label.find('.'))}) {
    for (const ProcessType& type : kProcessTypes) {
      if (word != type.number && word != lower_case(type.name)) continue;
      process.type = type.name;
      process.like = type.like;
      return;
    }
  }
}

RelionStatus status_from(const std::string& label) {
  constexpr std::array kLabels{"running", "scheduled", "succeeded", "failed", "aborted"};
  std::size_t number = 0;
  while (number < kLabels.size() && label != kLabels.at(number) && label != std::to_string(number)) ++number;
  return static_cast<RelionStatus>(number);
}

/// The processes by name and by alias.
using ProcessIndex = std::map<std::string, std::size_t, std::less<>>;

/// The process in whose folder a node lies.
ProcessIndex::const_iterator owner_of(const ProcessIndex& index, std::string_view node) {
  constexpr int kDeepestFolder = 8;
  std::size_t slash = node.find('/');
  for (int depth = 0; depth < kDeepestFolder && slash != std::string_view::npos; ++depth) {
    if (const auto found = index.find(node.substr(0, slash)); found != index.end()) return found;
    slash = node.find('/', slash + 1);
  }
  return index.end();
}

void add_outputs(const Table* nodes, const ProcessIndex& index, std::vector<RelionProcess>& processes) {
  for (std::size_t row = 0; nodes != nullptr && row < nodes->rows(); ++row) {
    const std::string file = nodes->text("rlnPipeLineNodeName", row);
    const std::string type = label_or_number(*nodes, "rlnPipeLineNodeType", row);
    const bool is_mask = type == "7" || type.starts_with("mask") || type.starts_with("relion.mask");
    if (const auto owner = owner_of(index, file); owner != index.end())
      processes[owner->second].outputs.push_back({file, is_mask});
  }
}

/// Files that users put in a job's folder later are nodes too. Its own come first.
void put_own_outputs_first(const Table* edges, std::vector<RelionProcess>& processes) {
  if (edges == nullptr || edges->rows() == 0) return;
  const std::vector<std::string> names = edges->texts("rlnPipeLineEdgeToNode");
  const std::set<std::string> own(names.begin(), names.end());
  for (RelionProcess& process : processes)
    std::ranges::stable_partition(process.outputs, [&](const auto& node) { return own.contains(node.file); });
}

void add_parents(const Table* edges, const ProcessIndex& index, std::vector<RelionProcess>& processes) {
  std::set<std::pair<std::size_t, std::size_t>> seen;
  for (std::size_t row = 0; edges != nullptr && row < edges->rows(); ++row) {
    const auto parent = owner_of(index, edges->text("rlnPipeLineEdgeFromNode", row));
    const auto child = index.find(without_last_slash(edges->text("rlnPipeLineEdgeProcess", row)));
    if (parent == index.end() || child == index.end() || parent->second == child->second) continue;
    if (seen.emplace(parent->second, child->second).second)
      processes[child->second].parents.push_back(processes[parent->second].name);
  }
}

void add_options(const std::string& command, std::map<std::string, std::string>& options) {
  std::istringstream words(command);
  std::string* value = nullptr;
  for (std::string word; words >> std::quoted(word);) {
    if (word.starts_with("--") && word.size() > 2) {
      value = &(options[word.substr(2)] = "");
    } else if (value != nullptr) {
      *std::exchange(value, nullptr) = word;
    }
  }
}

}  // namespace

std::vector<RelionProcess> read_relion_pipeline(const std::filesystem::path& path) {
  const std::vector<Table> blocks = read_star(path);
  const Table* listed = find_block(blocks, "pipeline_processes");
  if (listed == nullptr || listed->rows() == 0) {
    throw InputError(path, "lists no jobs: it has no rows in a block data_pipeline_processes",
                     "Give a RELION project's default_pipeline.star. `frazil import` takes other tables.");
  }
  std::vector<RelionProcess> processes;
  ProcessIndex index;
  for (std::size_t row = 0; row < listed->rows(); ++row) {
    RelionProcess process{.name = without_last_slash(listed->text("rlnPipeLineProcessName", row))};
    if (process.name.empty() || !index.emplace(process.name, processes.size()).second) continue;
    if (const Column* aliases = listed->find("rlnPipeLineProcessAlias"))
      process.alias = aliases->text(row) == "None" ? "" : without_last_slash(aliases->text(row));
    set_type(process, label_or_number(*listed, "rlnPipeLineProcessType", row));
    process.status = status_from(label_or_number(*listed, "rlnPipeLineProcessStatus", row));
    processes.push_back(std::move(process));
  }
  for (std::size_t i = 0; i < processes.size(); ++i) {
    if (!processes[i].alias.empty()) index.emplace(processes[i].alias, i);
  }
  add_outputs(find_block(blocks, "pipeline_nodes"), index, processes);
  put_own_outputs_first(find_block(blocks, "pipeline_output_edges"), processes);
  add_parents(find_block(blocks, "pipeline_input_edges"), index, processes);
  return processes;
}

std::map<std::string, std::string> read_relion_note(const std::filesystem::path& path) {
  constexpr std::size_t kLargestNote = std::size_t{16} << 20U;
  std::istringstream lines(read_text(path, kLargestNote));
  std::map<std::string, std::string> options;
  // Users write in the same file, so only what stands between RELION's marks counts.
  bool is_command = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("++++") != std::string::npos) {
      is_command = line.find("command") != std::string::npos;
    } else if (is_command) {
      add_options(line, options);
    }
  }
  return options;
}

}  // namespace frazil
