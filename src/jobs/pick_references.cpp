#include "jobs/pick_references.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/map_tools.hpp"
#include "methods/classification/class_score.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr int kMostTemplates = 400;

/// Another program's classes have no scores, but its table may list only some of its stack.
std::vector<int> listed_images(const Table& classes, std::vector<int> images) {
  const std::vector<std::int64_t> numbers = classes.integers("rlnClassNumber");
  std::erase_if(images, [&](int image) { return std::ranges::count(numbers, image + 1) == 0; });
  return images;
}

/// All the images, unless they are a job's class averages, whose table lies beside them.
std::vector<int> worthy_images(Job& job, const fs::path& file, int count) {
  std::vector<int> images(count);
  std::iota(images.begin(), images.end(), 0);
  const fs::path listing = file.parent_path() / "classes.star";
  std::error_code error;
  if (file.filename() != "classes.mrcs" || !fs::exists(listing, error)) return images;
  const std::vector<Table> blocks = read_star(listing);
  const Table* classes = find_block(blocks, "classes");
  if (classes == nullptr) return images;
  job.depends_on(listing);
  const bool has_scores = classes->has("frazilClassScore");
  if (!has_scores && classes->has("rlnClassNumber")) return listed_images(*classes, std::move(images));
  if (!has_scores || classes->rows() != images.size()) return images;
  std::erase_if(images,
                [&](int row) { return !(classes->number("frazilClassScore", row) >= ClassScore::kPass); });
  if (images.empty()) {
    throw InputError(listing, formatted("no class has a score of {} or more", ClassScore::kPass),
                     "Pick with blobs, or copy classes.mrcs elsewhere to use every class.");
  }
  job.progress().note(
      formatted("{} of the {} classes score well enough to be templates.", images.size(), count));
  return images;
}

std::vector<Volume> read_templates(Job& job, const fs::path& file) {
  const MrcReader reader(file);
  const auto [nx, ny, count] = reader.header().stored;
  const double pixel_size = reader.header().pixel_size();
  if (nx != ny || nx < kSmallestToolBox || nx > kLargestToolBox) {
    throw InputError(
        file, formatted("its images are {} × {} pixels", nx, ny),
        formatted("Give square templates of {} to {} pixels.", kSmallestToolBox, kLargestToolBox));
  }
  if (count > kMostTemplates) {
    throw InputError(file, formatted("it holds {} images, and the limit is {}", count, kMostTemplates),
                     "Give class averages, not particles.");
  }
  if (!(pixel_size > 0)) throw InputError(file, "its header has no pixel size", "Write one into it.");
  job.require_memory(sizeof(float) * reader.header().stored.size(), "Give fewer or smaller templates.");
  std::vector<Volume> images;
  for (const int index : worthy_images(job, file, count)) {
    Volume image(Shape::square(nx), pixel_size);
    reader.read_section(index, image.section(0));
    if (!all_finite(image.section(0)))
      throw InputError(file, formatted("image {} holds NaN or infinity", index + 1), "Make it again.");
    images.push_back(std::move(image));
  }
  return images;
}

}  // namespace

std::vector<Volume> read_pick_references(Job& job) {
  const bool has_map = job.has_input("map");
  if (!has_map) refuse_parameters(job, {"symmetry"}, "needs --map");
  if (!has_map && !job.has_input("templates")) return {};
  if (has_map && job.has_input("templates"))
    throw InputError("--map", "does not go with --templates", "Give one of them.");
  refuse_parameters(job, {"shape"}, "does not go with --templates or --map");

  const Source& source = job.input(has_map ? "map" : "templates");
  std::vector<Volume> references;
  if (has_map) {
    references.push_back(read_placed_map(job, source, 4).map);
  } else {
    references = read_templates(job, source.file);
  }
  // Empty classes are blank.
  std::erase_if(references, [](const Volume& one) { return std::ranges::min(one) == std::ranges::max(one); });
  if (references.empty())
    throw InputError(source.file, "it is blank", "Give images or a map of the particle.");
  return references;
}

}  // namespace frazil
