// Picks as lines of text, atomic models, and the telling of one kind of file from another.
#include "formats/description.hpp"
#include "formats/model.hpp"
#include "formats/pick_files.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_picks(Sample& sample) {
  Progress progress;
  sample.attempt([&] { read_pick_file(sample.file("picks.box"), {}, progress); });
  sample.attempt([&] { describe_as_text(sample.file("picks.txt")); });
  if (sample.has("ATOM")) sample.attempt([&] { read_atoms(sample.file("model.pdb")); });
}

}  // namespace

Target picks_target() {
  return {"picks", run_picks};
}

}  // namespace frazil::fuzz
