#include "formats/foreign/class_list.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/file_kind.hpp"
#include "formats/image_names.hpp"
#include "formats/mrc.hpp"
#include "formats/path_search.hpp"
#include "formats/star.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResolution = "rlnEstimatedResolution";
constexpr const char* kAveragesRemedy = "Give the stack of the averages, or the table that lists them.";

// These two give a table of rlnImageName and, if it is known, the resolution.

Table relion_classes(const fs::path& path) {
  for (Table& block : read_star(path)) {
    if (!block.has("rlnReferenceImage")) continue;
    block.remove("rlnImageName");
    block.find("rlnReferenceImage")->rename("rlnImageName");
    return std::move(block);
  }
  throw InputError(path, "lists no classes: no block has the column rlnReferenceImage", kAveragesRemedy);
}

Table cryosparc_classes(const fs::path& path) {
  Progress unheard;
  const CsDataset dataset(path, find_passthrough(path, unheard));
  const CsField *stack = dataset.find("blob/path"), *index = dataset.find("blob/idx");
  const CsField* resolution = dataset.find("blob/res_A");
  if (stack == nullptr || index == nullptr)
    throw InputError(path, "lists no classes: it has no blob/path and blob/idx", kAveragesRemedy);
  std::vector<std::string> names;
  std::vector<double> resolutions;
  for (std::size_t row = 0; row < dataset.rows(); ++row) {
    names.push_back(std::to_string(index->whole(row) + 1) + "@" + stack->text(row));
    resolutions.push_back(resolution == nullptr ? 0 : resolution->number(row));
  }
  Table table;
  table.source = path;
  table.set_texts("rlnImageName", names);
  table.set_numbers(kResolution, resolutions);
  return table;
}

ClassList from_table(const Table& table, const fs::path& root) {
  const ImageList list = list_images(table);
  if (list.stacks.size() != 1)
    throw InputError(table.source, "its classes are not the images of one stack", kAveragesRemedy);
  const PathSearch search(table.source, root);
  const std::string& name = list.stacks.front();
  std::optional<fs::path> stack = search.find(name);
  if (!stack) stack = search.find(">" + fs::path(name).filename().string());
  if (!stack) {
    throw InputError(table.source, "its stack " + name + " is missing; tried " + search.list_places(name),
                     kAveragesRemedy);
  }
  ClassList classes{*stack, {}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double resolution = table.has(kResolution) ? table.column(kResolution).number(row).value_or(0) : 0;
    classes.classes.push_back({list.images[row].index, std::isfinite(resolution) ? resolution : 0});
  }
  return classes;
}

}  // namespace

ClassList read_class_list(const fs::path& path, const fs::path& root) {
  const FileKind kind = identify_file(path);
  const bool is_table = kind == FileKind::kStar || is_cryosparc(kind);
  ClassList list{path, {}};
  if (is_table)
    list = from_table(kind == FileKind::kStar ? relion_classes(path) : cryosparc_classes(path), root);
  const Shape shape = MrcReader(list.stack).header().stored;
  const auto count = static_cast<std::uint32_t>(shape.nz);
  for (std::uint32_t image = 0; !is_table && image < count; ++image) list.classes.push_back({image});
  if (shape.nx != shape.ny || std::ranges::max(list.classes, {}, &ListedClass::image).image >= count)
    throw InputError(path, "its classes are not square images of " + list.stack.string(), kAveragesRemedy);
  return list;
}

}  // namespace frazil
