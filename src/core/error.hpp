#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

namespace frazil {

/// A failure that the user can act on. The program exits with status 1.
class Error : public std::runtime_error {
 public:
  /// `subject` is the file or flag at fault, `cause` gives the line or value, and `remedy` is a sentence.
  Error(std::string subject, std::string cause, std::string remedy);

  const std::string& subject() const { return subject_; }
  const std::string& cause() const { return cause_; }
  const std::string& remedy() const { return remedy_; }

 private:
  std::string subject_, cause_, remedy_;
};

/// Bad input or usage. The program exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void invariant_broken(const char* what, std::source_location where);

/// Checks an invariant or precondition in every build. Never for what a user can get wrong.
inline void require(bool holds, const char* what,
                    std::source_location where = std::source_location::current()) {
  if (!holds) invariant_broken(what, where);
}

}  // namespace frazil
