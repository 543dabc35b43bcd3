// Runs of other programs, such as ssh and sbatch, which may hang and must not hold up their caller.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frazil {

struct Errand {
  std::vector<std::string> words = {};  ///< the first is looked for on PATH; no shell sees them
  std::string input = {};
  double seconds = 120;  ///< after which it is killed
};

struct ErrandEnd {
  static constexpr int kTimedOut = -1;

  int status = 0;  ///< as a shell gives it: 127 if there is no such program, 128 + N for signal N
  std::string output = {}, errors = {};

  bool succeeded() const { return status == 0; }
  /// What it said of its failure, in one line, or else how it ended.
  std::string complaint() const;
};

class RunningErrand;

/// Each has a session of its own, so it can ask for no password, and is killed if this process dies.
class Errands {
 public:
  using Callback = std::function<void(const ErrandEnd&)>;

  Errands();
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  void start(const Errand& errand, Callback when_ended);
  /// Returns after `seconds`, on a signal, once `descriptor` can be read, or after calling back for any
  /// that have ended.
  void wait(double seconds, int descriptor = -1);
  bool empty() const;

 private:
  std::list<RunningErrand> running_;
};

ErrandEnd run_errand(const Errand& errand);

/// An errand without a time limit, with which lines are exchanged. It is killed with this object, or when the
/// thread that made it ends.
class Companion {
 public:
  explicit Companion(std::vector<std::string> words);
  Companion(const Companion&) = delete;
  Companion& operator=(const Companion&) = delete;
  ~Companion();

  void send(const std::string& line);
  void close_input();
  /// Passes on the lines that it has written, without waiting. Returns how it ended, once it has.
  std::optional<ErrandEnd> listen(const std::function<void(std::string_view)>& take_line);
  /// Returns when one of them has news, or after a tenth of a second.
  static void wait_for_any(std::span<const Companion* const> companions);

 private:
  std::unique_ptr<RunningErrand> running_;
};

}  // namespace frazil
