// What `adopt` reads: RELION's pipeline, notes and lists of classes, and CryoSPARC's job.json.
#include "formats/foreign/class_list.hpp"
#include "formats/foreign/cryosparc_job.hpp"
#include "formats/foreign/foreign_project.hpp"
#include "formats/foreign/relion_pipeline.hpp"
#include "formats/mrc.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_foreign(Sample& sample) {
  if (sample.has("data_pipeline")) {
    sample.attempt([&] { read_foreign_project(sample.file("project/default_pipeline.star"), true); });
  } else if (sample.has("data_")) {
    const std::filesystem::path stack = sample.folder() / "classes.mrcs";
    if (!std::filesystem::exists(stack)) write_stack(stack, ImageStack(8, 2, 1));
    sample.attempt([&] { read_class_list(sample.file("classes.star"), sample.folder()); });
  } else if (sample.bytes().starts_with('{')) {
    sample.attempt([&] { read_cryosparc_job(sample.file("job.json")); });
  } else {
    sample.attempt([&] { read_relion_note(sample.file("note.txt")); });
  }
}

}  // namespace

Target foreign_target() {
  return {"foreign", run_foreign};
}

}  // namespace frazil::fuzz
