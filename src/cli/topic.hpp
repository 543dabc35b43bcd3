// What is said of a job or command, from its declaration, before it is laid out.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "jobs/job_type.hpp"

namespace frazil {

inline constexpr const char* kSourceNote =
    "A SOURCE is a file, a finished job's folder, or FOLDER.OUTPUT to name one of that job's outputs.";

struct Entry {
  std::string term, meaning;
};

struct Section {
  std::string title;
  std::vector<Entry> entries;
};

struct Topic {
  std::string name, summary, description, usage, example;
  std::vector<Section> sections;
};

Section common_section();
Topic topic_of(const JobType& type);
Topic topic_of(const Command& command);
/// The jobs first.
std::vector<Topic> all_topics(std::span<const JobType> types, std::span<const Command> other_commands);

}  // namespace frazil
