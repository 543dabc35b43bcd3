// EER's electrons and metadata, and DM4.
#include "formats/description.hpp"
#include "fuzz/images.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_eer(Sample& sample) {
  const bool is_dm4 = sample.bytes().starts_with('\0');
  const std::filesystem::path file = sample.file(is_dm4 ? "gain.dm4" : "movie.eer");
  if (is_dm4 || read_frames(sample, file)) sample.attempt([&] { describe_as_json(file, {.max_rows = 4}); });
}

}  // namespace

Target eer_target() {
  return {"eer", run_eer};
}

}  // namespace frazil::fuzz
