#include "jobs/job_type.hpp"

#include <array>

#include "core/error.hpp"

namespace frazil {

std::string_view kind_name(DataKind kind) {
  constexpr std::array kNames{"particles",   "map",   "mask",   "model", "movies",
                              "micrographs", "picks", "images", "other"};
  return kNames.at(static_cast<std::size_t>(kind));
}

const JobType& find_job_type(std::span<const JobType> types, std::string_view name) {
  std::vector<std::string> names;
  for (const JobType& type : types) {
    if (type.name == name) return type;
    names.push_back(type.name);
  }
  throw InputError(std::string(name), "there is no such job",
                   spelling_hint(name, names) + "See frazil --help.");
}

}  // namespace frazil
