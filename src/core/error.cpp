#include "core/error.hpp"

#include <filesystem>
#include <utility>

namespace frazil {

Error::Error(std::string subject, std::string cause, std::string remedy)
    : std::runtime_error(subject + ": " + cause + ". " + remedy),
      subject_(std::move(subject)),
      cause_(std::move(cause)),
      remedy_(std::move(remedy)) {}

void invariant_broken(const char* what, std::source_location where) {
  const std::string file = std::filesystem::path(where.file_name()).filename();
  throw std::logic_error("internal error at " + file + ":" + std::to_string(where.line()) + ": expected " +
                         what);
}

}  // namespace frazil
