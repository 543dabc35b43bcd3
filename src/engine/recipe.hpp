// What a job of a project was asked, in a form that outlasts a move of the project and needs no input to
// exist yet. Queued jobs, clones and workflow files are made from it.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/project.hpp"

namespace frazil {

/// The flags that have no bearing on what a job is: they belong to a machine, and not to a method.
inline constexpr std::array kMachineFlags{"threads", "memory", "device",      "gpus",         "nodes",
                                          "tasks",   "cache",  "cache-quota", "stall-timeout"};

struct Recipe {
  std::string type = {};
  /// As typed, with the flags of every job among them.
  std::map<std::string, std::string> parameters = {};
  /// From the project's root, or absolute if outside it: "J3", "J3.rejected", "movies/*.tif".
  std::map<std::string, std::vector<std::string>> inputs = {};
  /// Where it was typed, from the root. Paths in parameters start there.
  std::filesystem::path directory = ".";

  /// The jobs that it takes input from.
  std::set<int> parents() const;
  /// As it could be typed at the root.
  std::vector<std::string> command() const;
};

/// For a command typed in the working directory.
Recipe recipe_from(const Project& project, const JobType& type, const JobTexts& texts);
/// For a job that has run.
Recipe recipe_from(const Project& project, const JobRecord& record);

/// Throws InputError if what follows the dot in "J7.rejected" is a misspelt output of that type.
void check_output_name(const JobType& parent, const std::string& source);

/// Goes to the recipe's directory, and checks all that can be checked before its parents have finished.
/// Throws InputError.
void check_recipe(const Project& project, const JobType& type, const Recipe& recipe);

/// Goes to the recipe's directory, and makes the request for the job with this number. Throws InputError.
JobRequest request_from(const Project& project, const JobType& type, const Recipe& recipe, int number);

/// The job that a path from the root leads into, or 0.
int job_of_source(const std::string& source);

}  // namespace frazil
