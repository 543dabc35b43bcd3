// What Frazil keeps for itself: checkpoints, pickers, what tasks exchange, and the JSON of projects, jobs,
// queues, sessions and accounts.
#include "engine/catalog/job_log.hpp"
#include "engine/live/records.hpp"
#include "engine/notes.hpp"
#include "engine/project.hpp"
#include "engine/queue/attempt.hpp"
#include "engine/queue/instance.hpp"
#include "engine/queue/order.hpp"
#include "formats/picker_file.hpp"
#include "fuzz/target.hpp"
#include "jobs/checkpoint_file.hpp"
#include "jobs/growth.hpp"
#include "jobs/record.hpp"
#include "jobs/stop.hpp"
#include "jobs/tasks/packed_file.hpp"
#include "jobs/text.hpp"
#include "server/accounts/directory.hpp"

namespace frazil::fuzz {
namespace {

/// One of each kind that an archive takes.
void read_state(Archive& archive) {
  int iteration = 0;
  std::vector<std::vector<float>> rows;
  std::vector<Volume> maps;
  archive(iteration, rows, maps);
}

void read_job(const std::filesystem::path& folder) {
  const JobRecord record = read_record(folder).value_or(JobRecord());
  outcome_text(record);
  identity_of(record);
  seconds_since(record.started);
}

void read_attempt(Sample& sample) {
  for (const char* name : {"launch", "handle", "claim/claim", "pulse", "ending", "verdict"})
    sample.file(std::string("queued/queue/1/") + name + ".json");
  const Attempt attempt(sample.folder() / "queued", 1);
  attempt.handle();
  attempt.claim();
  attempt.pulse();
  attempt.ending();
  JobLog(attempt.job_folder()).read_more();  // which reads the other two
}

template <class Record>
void read_session_record(Sample& sample) {
  sample.file(std::string("session/") + Record::kFolder + "/000001/record.json");
  sample.attempt([&] { live::load_record<Record>(sample.folder(), 1); });
}

/// Each reader is run only if the bytes have a key that it needs, since JSON is slow to parse.
void read_json(Sample& sample) {
  const std::filesystem::path& folder = sample.folder();
  const auto offer = [&](const char* key, std::string_view name, const auto& reader) {
    if (!sample.has(key)) return;
    sample.file(std::string(name));
    sample.attempt([&] { reader(folder); });
  };
  offer("frazil-project", kProjectFile, Project::at);
  offer("\"seed\"", kRecordFile, read_job);
  offer("\"event\"", kEventsFile, [](const auto& job) { JobLog(job).read_more(); });
  offer("\"event\"", kEventsFile, latest_progress);
  offer("\"tags\"", kNotesFile, read_notes);
  offer("\"kind\"", kStopFile, read_stop);
  offer("\"place\"", "queue/order.json", read_order);
  offer("\"users\"", "accounts/accounts.json",
        [](const auto& home) { server::Accounts(Instance(home)).now(); });
  offer("\"is_paused\"", kSteeringFile, live::read_steering);
  offer("\"phase\"", "session/status.json", live::read_status);
  if (sample.has("\"number\"")) {
    read_session_record<live::Camera>(sample);
    read_session_record<live::MovieBatch>(sample);
    read_session_record<live::PickBatch>(sample);
    read_session_record<live::Round>(sample);
  } else if (!sample.has("\"seed\"") && !sample.has("\"event\"")) {
    sample.attempt([&] { read_attempt(sample); });
  }
}

/// As a follower takes the leader's state, and then as one sums the grids of others.
void read_exchange(Sample& sample) {
  const std::array files{sample.file("0.sums"), sample.file("1.sums")};
  const auto attempt = [&](const auto& reader) {
    sample.attempt([&] {
      try {
        reader();
      } catch (const Error& refusal) {  // Damage here is not the user's fault, so it is no InputError.
        throw InputError(refusal.subject(), refusal.cause(), refusal.remedy());
      }
    });
  };
  attempt([&] {
    // A few bytes can stand for megabytes of zeros, which as empty maps would take seconds.
    if (packed_length(files[0]) < 200'000) read_packed(files[0], read_state);
  });
  attempt([&] {
    std::vector<float> sums(packed_length(files[0]) / sizeof(float));
    add_packed(files,
               [&](Archive& archive) { archive.transfer_bytes(std::as_writable_bytes(std::span(sums))); });
  });
}

void run_stored(Sample& sample) {
  if (sample.bytes().ends_with("FRAZILX1")) {
    read_exchange(sample);
    return;
  }
  if (!sample.bytes().starts_with("FRAZIL")) {
    read_json(sample);
    return;
  }
  sample.seal();
  sample.attempt([&] { read_picker(sample.file("picker.frazil")); });
  sample.attempt([&] { read_checkpoint(sample.file("checkpoint.bin"), {{"--seed", "1"}}, read_state); });
}

}  // namespace

Target stored_target() {
  return {"stored", run_stored};
}

}  // namespace frazil::fuzz
