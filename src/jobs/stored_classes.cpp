#include "jobs/stored_classes.hpp"

#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/map_report.hpp"

namespace frazil {

std::size_t class_number(const Table& table, const Column& column, std::size_t row) {
  constexpr std::int64_t kMaxClass = 100'000;
  if (std::isnan(column.number(row).value_or(0))) return 0;  // joined from a table without classes
  const std::int64_t number = column.integer(row).value_or(-1);
  if (number < 0 || number > kMaxClass) table.reject(column, row, "a class number of up to 100000");
  return static_cast<std::size_t>(number);
}

std::vector<StoredClass> read_stored_classes(const std::filesystem::path& folder) {
  std::error_code error;
  if (!exists(folder / "classes.star", error) || !exists(folder / "classes.mrcs", error)) return {};
  const std::vector<Table> blocks = read_star(folder / "classes.star");
  const Table* table = find_block(blocks, "classes");
  if (table == nullptr) return {};
  const MrcReader stack(folder / "classes.mrcs");
  const Shape shape = stack.header().stored;
  std::vector<StoredClass> classes(table->rows());
  for (std::size_t row = 0; row < table->rows(); ++row) {
    const auto number_or = [&](const char* label, double absent) {
      return table->has(label) ? table->number(label, row) : absent;
    };
    StoredClass& one = classes[row];
    one.number = class_number(*table, table->column("rlnClassNumber"), row);
    one.particles = static_cast<std::size_t>(std::fmax(0, number_or("frazilParticleCount", 0)));
    one.score = number_or("frazilClassScore", NAN);
    one.resolution = number_or("rlnEstimatedResolution", NAN);
    if (table->has("frazilClassRemark")) one.remark = table->text("frazilClassRemark", row);
    const std::string name = table->text("rlnReferenceImage", row);
    const std::int64_t index = parse_integer(name.substr(0, name.find('@'))).value_or(0);
    if (index < 1 || index > shape.nz || shape.nx != shape.ny)
      table->reject(table->column("rlnReferenceImage"), row, "a square image of classes.mrcs");
    Volume image(Shape::square(shape.nx), stack.header().pixel_size());
    stack.read_section(static_cast<int>(index - 1), image.section(0));
    one.average = to_picture(image);
  }
  return classes;
}

}  // namespace frazil
