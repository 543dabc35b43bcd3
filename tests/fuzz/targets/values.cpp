// What people type: expressions, flags, numbers, lists, regions, symmetries and tags.
#include <array>
#include "cli/flags.hpp"
#include "core/symmetry.hpp"
#include "engine/notes.hpp"
#include "fuzz/target.hpp"
#include "host/system_files.hpp"
#include "jobs/expression/expression.hpp"
#include "jobs/map_tools.hpp"
#include "jobs/sets/region.hpp"

namespace frazil::fuzz {
namespace {

Table made_rows() {
  Table rows("particles");
  rows.set_texts("rlnImageName", std::array<std::string, 3>{"1@a.mrcs", "2@a.mrcs", "1@b.mrcs"});
  rows.set_texts("rlnDefocusU", std::array<std::string, 3>{"12000.5", "nan", "-1e300"});
  rows.set_texts("frazilUid", std::array<std::string, 3>{"18446744073709551615", "0", "7"});
  return rows;
}

void use_flags(const std::string& text) {
  using enum ParameterType;
  static const std::vector<Parameter> parameters{
      {.name = "auto", .type = kFlag},
      {.name = "count", .type = kInteger},
      {.name = "diameter", .minimum = 10},
      {.name = "classes", .type = kIntegers},
      {.name = "kind", .type = kText, .choices = {"movies", "map"}}};
  static const std::vector<Input> inputs{{.name = "map"}, {.name = "movies", .repeatable = true}};
  const Values values =
      parse_values(parameters, parse_flags("job", split_at(text, " "), parameters, inputs).parameters);
  if (values.has("classes")) values.integers("classes");
  for (const auto& entry : values.all()) entry.second.rounded_text();
}

void run_values(Sample& sample) {
  static const Table rows = made_rows();
  static const std::array lists{region_parameter(), axes_parameter(), triple_parameter("shift", "", "")};
  const std::string& text = sample.bytes();
  sample.attempt([&] { test_rows("--where", text, {rows}); });
  sample.attempt([&] { evaluate_rows("--by", text, {rows}); });
  sample.attempt([&] { Symmetry{text}; });
  if (text.starts_with('-')) sample.attempt([&] { use_flags(text); });
  for (const Parameter& list : lists) sample.attempt([&] { list.check(text); });
  split_tags(text);
}

}  // namespace

Target values_target() {
  return {"values", run_values};
}

}  // namespace frazil::fuzz
