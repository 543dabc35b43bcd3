// From files in the watched folder to fitted micrographs in the ledger.
#pragma once

#include <deque>
#include <future>
#include <map>
#include <memory>

#include "engine/live/desk.hpp"
#include "engine/live/watcher.hpp"

namespace frazil::live {

class Intake {
 public:
  /// Fills the ledger with the batches of earlier runs.
  explicit Intake(Desk& desk);

  /// Takes in what has been finished. Throws if no movie could be, as with a wrong flag or a full disk.
  void collect();
  void start();

  bool is_busy() const { return importing_.valid() || correcting_.valid(); }
  std::size_t backlog() const { return queue_.size() + in_hand_.size() + seen_.pending; }
  /// It has taken as many as --finish-after allows.
  bool is_full() const { return room() == 0; }
  /// While finishing: no more will come.
  bool is_drained() const;
  /// A sentence, if it cannot go on.
  std::string problem() const;
  const std::vector<SetAside>& set_aside() const { return set_aside_; }
  /// Movies an hour, or -1.
  double rate() const;
  /// Seconds between batches.
  double usual_gap() const;

 private:
  struct Attempts {
    FileState state;
    int count = 0;
  };

  void start_look();
  void weigh_outage();
  void take(Look look);
  void take(const Imported& imported);
  void take(const Corrected& corrected);
  void fail(const MovieFile& movie, const std::string& reason, const Failure* of_job = nullptr);
  void put_aside(const std::string& name, const std::string& reason);
  void offer_again(const std::string& name);
  bool start_import();
  void start_batch();
  std::size_t room() const;

  Desk& desk_;
  WatchRules rules_;
  std::shared_ptr<Watcher> watcher_;
  std::future<Look> looking_;
  std::future<Imported> importing_;
  std::future<Corrected> correcting_;
  double looked_ = 0, last_whole_ = session_clock();
  bool has_given_up_ = false;
  Look seen_;
  std::vector<std::string> again_;
  std::deque<Arrival> queue_;
  std::vector<MovieFile> sample_, in_hand_;  // with `import`, and with `motion` or `ctf`
  std::map<std::string, Attempts> attempts_;
  std::vector<SetAside> set_aside_;
  std::optional<Camera> camera_;
  Attempts found_gain_;
  int next_camera_ = 1, next_batch_ = 1, failures_in_a_row_ = 0;
  std::deque<std::pair<double, std::size_t>> recent_;  // the latest batches' times and sizes
};

}  // namespace frazil::live
