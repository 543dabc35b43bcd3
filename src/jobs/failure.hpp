#pragma once

#include <string>

namespace frazil {

/// An error as data, so that it can pass from the worker to job.json and the terminal.
struct Failure {
  std::string subject, cause, remedy;
  bool bad_input = false;

  int exit_status() const { return bad_input ? 2 : 1; }
};

/// Describes the exception that is being handled. `subject` stands in if it names none.
Failure current_failure(const std::string& subject);

}  // namespace frazil
