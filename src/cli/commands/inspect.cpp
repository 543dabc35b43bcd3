#include <iostream>

#include "cli/command.hpp"
#include "formats/description.hpp"
#include "formats/file.hpp"
#include "jobs/source.hpp"

namespace frazil {
namespace {

int run(const Arguments& arguments) {
  const InputFile file(arguments.operands.front());
  const DescriptionOptions options{.root = resolve_source({}, file.path()).root,
                                   .max_rows = static_cast<std::size_t>(arguments.flags.integer("rows"))};
  const auto describe = arguments.flags.flag("json") ? describe_as_json : describe_as_text;
  std::cout << describe(file.path(), options);
  return 0;
}

}  // namespace

Command inspect_command() {
  return {
      .name = "inspect",
      .summary = "Describes any file that Frazil reads.",
      .description =
          "Takes a movie, gain, list of defects, micrograph, map, table, list of picks, picker, atomic "
          "model, FSC "
          "curve, or EPU's or SerialEM's record, and exits with 0 if it parses. Files that it names but that "
          "are absent are listed under `missing`, and faults in its values or its stacks under `problems`.",
      .operand = "FILE",
      .flags = {{.name = "json",
                 .type = ParameterType::kFlag,
                 .help = "Prints one JSON object, with the values of the first particles."},
                {.name = "rows",
                 .type = ParameterType::kInteger,
                 .help = "How many particles, picks, electrons or defects --json lists.",
                 .default_value = "1000",
                 .minimum = 0,
                 .maximum = 1e6}},
      .run = run};
}

}  // namespace frazil
