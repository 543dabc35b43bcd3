// What microscopes and archives record as text: .mdoc, EPU's XML, lists of defects and FSC XML.
#include "formats/acquisition.hpp"
#include "formats/defects.hpp"
#include "formats/fsc_xml.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_records(Sample& sample) {
  const std::filesystem::path file = sample.file("record.txt");
  sample.attempt([&] { read_acquisitions(file).front().pixel_size_of(Shape::square(4096)); });
  sample.attempt([&] { read_defects(file); });
  if (sample.has("<fsc")) sample.attempt([&] { read_fsc_xml(file); });
}

}  // namespace

Target records_target() {
  return {"records", run_records};
}

}  // namespace frazil::fuzz
