#include "formats/particle_loader.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_map>

#include "core/error.hpp"
#include "core/tasks.hpp"
#include "formats/cryosparc.hpp"
#include "formats/fence.hpp"
#include "formats/file_kind.hpp"
#include "formats/particle_columns.hpp"
#include "formats/particle_identity.hpp"
#include "formats/path_search.hpp"
#include "formats/star.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

enum class Fault : std::uint8_t { kNone, kValues, kPixels };

/// One stack is enough to tell that the same path leads somewhere else too, as it may in a second project.
void warn_if_ambiguous(const std::string& name, const fs::path& chosen, const PathSearch& search,
                       Progress& progress) {
  for (const fs::path& place : search.places(name)) {
    std::error_code error;
    if (!fs::is_regular_file(place, error) || fs::equivalent(place, chosen, error)) continue;
    progress.warn("The stack " + name + " was taken to be " + chosen.string() + ", but " + place.string() +
                  " exists too.");
    return;
  }
}

std::vector<fs::path> find_stacks(const std::string& source, const ImageList& list, const PathSearch& search,
                                  Progress& progress) {
  std::vector<fs::path> files;
  for (const std::string& name : list.stacks) {
    const std::optional<fs::path> file = search.find(name);
    if (!file) {
      check_fence(search.places(name).front());
      throw InputError(
          source, "its stack " + name + " is missing; tried " + search.list_places(name),
          "Run from the project's folder, or say where the stacks are with `frazil import --stacks DIR` or "
          "`frazil relocate --to DIR`.");
    }
    files.push_back(*file);
  }
  warn_if_ambiguous(list.stacks.front(), files.front(), search, progress);
  return files;
}

/// Matching the ends of paths could take one file for two stacks that only share their base name.
void check_distinct(const std::string& source, const ImageList& list, std::span<const fs::path> files) {
  std::map<fs::path, fs::path> names;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const fs::path name = fs::path(list.stacks[i]).lexically_normal();
    const fs::path& first = names.emplace(files[i], name).first->second;
    if (first == name) continue;
    throw InputError(
        source,
        "its stacks " + first.string() + " and " + name.string() + " both lead to " + files[i].string(),
        "Keep the folders that tell them apart under the one that they were moved to.");
  }
}

/// Checks that each group's images are of one size, and returns a header that speaks for the group.
std::vector<const MrcHeader*> check_boxes(const ParticleTable& table, const ImageList& list,
                                          const StackSet& stacks, bool may_be_resized) {
  const bool stated = table.optics.has("rlnImageSize") && !may_be_resized;
  std::vector<std::int64_t> boxes(table.optics.rows());
  if (stated) boxes = table.optics.integers("rlnImageSize");
  std::vector<const MrcHeader*> headers(boxes.size());
  const std::vector<int> groups = group_indices(table);
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const int group = groups[row];
    const MrcHeader& header = stacks.header(list.images[row].stack);
    if (!stated && headers[group] == nullptr) boxes[group] = header.stored.nx;
    headers[group] = &header;
    if (header.stored.nx == boxes[group] && header.stored.ny == boxes[group]) continue;
    const fs::path& file = stacks.files()[list.images[row].stack];
    const std::string size = "its images are " + std::to_string(header.stored.nx) + " × " +
                             std::to_string(header.stored.ny) + " pixels";
    if (header.stored.nx != header.stored.ny) {
      throw InputError(file, size + ", not square", "Extract the particles in square boxes.");
    }
    throw InputError(
        file,
        size + ", but optics group " + std::to_string(group + 1) + " of " + table.rows.source +
            " has a box of " + std::to_string(boxes[group]) +
            (stated ? " (rlnImageSize)" : " in its other stacks"),
        "Give each box its own optics group. If the stacks were resized, give their new pixel size to "
        "`frazil import --pixel-size`.");
  }
  return headers;
}

/// A new pixel size is a calibration, under which origins stay the same number of pixels, unless the images
/// have another box than the table states: then they were resized, and origins stay the same in Å.
void replace_pixel_size(ParticleTable& table, std::span<const MrcHeader* const> headers, double pixel_size,
                        Progress& progress) {
  Table& optics = table.optics;
  Column* sizes = optics.find("rlnImagePixelSize");
  for (std::size_t i = 0; sizes != nullptr && optics.has("rlnImageSize") && i < headers.size(); ++i) {
    const int box = headers[i]->stored.nx;
    if (optics.integer("rlnImageSize", i) == box) continue;
    sizes->set(i, format_number(pixel_size));
    progress.warn("Optics group " + std::to_string(i + 1) + " states a box of " +
                  optics.text("rlnImageSize", i) + ", but its images have " + std::to_string(box) +
                  ". They were taken to be resized.");
  }
  set_pixel_size(table, pixel_size);
}

void complete_optics(ParticleTable& table, std::span<const MrcHeader* const> headers, Progress& progress) {
  Table& optics = table.optics;
  std::vector<double> boxes, pixel_sizes;
  for (const MrcHeader* header : headers) {
    boxes.push_back(header->stored.nx);
    pixel_sizes.push_back(header->pixel_size());
  }
  optics.set_numbers("rlnImageSize", boxes);
  optics.fill("rlnImageDimensionality", "2");
  // Programs that do not know the pixel size write 0 or 1.
  const bool known = std::ranges::none_of(pixel_sizes, [](double size) { return size == 0 || size == 1; });
  if (!optics.has("rlnImagePixelSize") && known) {
    optics.set_numbers("rlnImagePixelSize", pixel_sizes);
    convert_pixel_origins(table);
    progress.warn(optics.source + " gives no pixel size, so that of the stacks' headers was used: " +
                  format_number(pixel_sizes.front()) + " Å.");
  }
  if (!optics.has("rlnAmplitudeContrast")) {
    optics.fill("rlnAmplitudeContrast", "0.1");
    progress.warn(optics.source + " gives no amplitude contrast, so 0.1 was used.");
  }
}

/// Paths that lead nowhere stay as they are: micrographs are often left behind.
void rename_files(Table& table, const char* label, const PathSearch& search, const ParticleOptions& options) {
  const Column* old = table.find(label);
  if (old == nullptr) return;
  Column renamed(label);
  std::unordered_map<std::string, std::string> names;
  for (std::size_t row = 0; row < old->size(); ++row) {
    const auto [entry, added] = names.try_emplace(old->text(row));
    if (added) {
      const std::optional<fs::path> file = search.find(entry->first);
      entry->second = file ? options.table_path(*file) : entry->first;
    }
    renamed.push_back(entry->second);
  }
  table.set(std::move(renamed));
}

std::vector<bool> inverted_rows(const Table& rows) {
  if (!rows.has(kInvertedLabel)) return std::vector<bool>(rows.rows());
  const std::vector<std::int64_t> marks = rows.integers(kInvertedLabel);
  return {marks.begin(), marks.end()};
}

/// `list` already names its stacks as the table is to.
void store_paths(ParticleTable& table, const ImageList& list, const PathSearch& search,
                 const ParticleOptions& options) {
  store_image_names(table.rows, list.stacks, list.images);
  rename_files(table.rows, "rlnMicrographName", search, options);
  rename_files(table.optics, "rlnMtfFileName", search, options);
}

StackSource open_images(ParticleTable& table, const ParticleOptions& options, Progress& progress) {
  const std::string& source = table.rows.source;
  ImageList list = list_images(table.rows);
  const PathSearch search(source, options.root, options.moved_to);
  std::vector<fs::path> files = find_stacks(source, list, search, progress);
  if (!options.moved_to.empty()) check_distinct(source, list, files);
  const auto stacks = std::make_shared<const StackSet>(std::move(files));
  check_image_indices(source, list, *stacks);
  const std::vector<const MrcHeader*> headers =
      check_boxes(table, list, *stacks, options.pixel_size.has_value());
  if (options.pixel_size) replace_pixel_size(table, headers, *options.pixel_size, progress);
  complete_optics(table, headers, progress);

  assign_uids(table.rows, list, progress);
  if (options.needs.halves) assign_halves(table.rows, list, options.seed, progress);
  std::ranges::transform(stacks->files(), list.stacks.begin(), options.table_path);
  store_paths(table, list, search, options);
  return {stacks, std::move(list.images), inverted_rows(table.rows)};
}

std::vector<Fault> find_faults(const LoadedParticles& loaded, const ParticleOptions& options,
                               Progress& progress) {
  constexpr std::size_t kBatch = 64;
  const std::vector<Particle>& particles = loaded.set.particles;
  // In the order of the files, which disks and servers read ahead.
  std::vector<std::size_t> order(particles.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t row) { return loaded.images.images()[row]; });
  std::vector<Fault> faults(particles.size());
  progress.begin("Checking the particles", particles.size());
  SharedLoop loop{.name = "checking", .is_preparation = true};
  for (std::size_t first = 0; first < order.size(); first += kBatch)
    loop.sizes.push_back(std::min(kBatch, order.size() - first));
  const auto rows_of = [&](std::size_t batch) {
    return std::span(order).subspan(batch * kBatch, loop.sizes[batch]);
  };
  const auto check = [&](std::span<const std::size_t> rows) {
    std::vector<float> pixels;
    for (const std::size_t row : rows) {
      pixels.resize(Shape::square(loaded.set.optics[particles[row].group].box).size());
      loaded.images.read(row, pixels);
      if (!all_finite(pixels)) faults[row] = Fault::kPixels;
      if (!is_finite(particles[row])) faults[row] = Fault::kValues;
    }
    progress.advance(rows.size());
  };
  loop.work = [&](std::size_t first, std::size_t last) {
    options.for_each(last - first, [&](std::size_t i) { check(rows_of(first + i)); });
  };
  loop.result = [&](std::size_t batch, Archive& archive) {
    for (const std::size_t row : rows_of(batch)) archive(faults[row]);
  };
  share(options.tasks, loop);
  return faults;
}

void set_aside(LoadedParticles& loaded, std::span<const Fault> faults) {
  if (std::ranges::count(faults, Fault::kNone) == std::ssize(faults)) return;
  std::vector<std::size_t> kept, rejected;
  Column reasons("frazilRejection");
  for (std::size_t row = 0; row < faults.size(); ++row) {
    (faults[row] == Fault::kNone ? kept : rejected).push_back(row);
    if (faults[row] == Fault::kNone) continue;
    reasons.push_back(faults[row] == Fault::kPixels ? "pixels_not_finite" : "values_not_finite");
  }
  if (kept.empty()) {
    throw InputError(loaded.table.rows.source,
                     "every particle holds NaN or infinity; the first has it in its " +
                         std::string(faults[0] == Fault::kPixels ? "image" : "CTF, angles or origin"),
                     "Check the job that made these particles.");
  }
  loaded.rejected = select_particles(loaded.table, rejected);
  loaded.rejected.rows.set(std::move(reasons));
  loaded.set = {};
  loaded.table = select_particles(loaded.table, kept);
  loaded.set = to_particle_set(loaded.table);
  loaded.images = loaded.images.select(kept);
}

void check_table(const ParticleTable& table, const ParticleNeeds& needs) {
  if (table.rows.rows() == 0) {
    throw InputError(table.rows.source, "is empty: its table has no particles",
                     "Check the selection or extraction that wrote it.");
  }
  if (!table.rows.has("rlnImageName")) {
    throw InputError(
        table.rows.source, "names no particle images: it has no blob/path and blob/idx",
        "Give the job's .csg file, or both its files with `frazil import --particles --passthrough`.");
  }
  if (needs.poses && !has_poses(table)) {
    throw InputError(table.rows.source,
                     "has no poses: this job needs rlnAngleRot, rlnAngleTilt and rlnAnglePsi",
                     "Run `frazil refine` first, and give the particles that it writes.");
  }
}

void check_halves(const LoadedParticles& loaded) {
  const std::vector<Particle>& particles = loaded.set.particles;
  if (std::ranges::count(particles, particles[0].half, &Particle::half) < std::ssize(particles)) return;
  throw InputError(loaded.table.rows.source, "has too few usable particles to fill two half sets",
                   "Give more particles.");
}

ParticleOptions with_defaults(ParticleOptions options) {
  if (!options.table_path) options.table_path = [](const fs::path& file) { return file.string(); };
  if (!options.for_each) {
    options.for_each = [](std::size_t count, const std::function<void(std::size_t)>& body) {
      for (std::size_t i = 0; i < count; ++i) body(i);
    };
  }
  return options;
}

}  // namespace

ParticleTable read_particle_table(const fs::path& path, Progress& progress) {
  const FileKind kind = identify_file(path);
  if (kind == FileKind::kStar) return make_particle_table(read_star(path));
  if (is_cryosparc(kind)) return read_cryosparc(path, {}, progress);
  throw InputError(path, "is " + std::string(file_kind_phrase(kind)) + ", not a table of particles",
                   "Give the STAR, .cs or .csg file that lists the particles.");
}

void prepare_table(ParticleTable& table, const ParticleOptions& options, Progress& progress) {
  const ParticleOptions complete = with_defaults(options);
  check_table(table, options.needs);
  ImageList list = list_images(table.rows);
  assign_uids(table.rows, list, progress);
  const PathSearch search(table.rows.source, options.root);
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < list.stacks.size(); ++i) {
    std::string& stack = list.stacks[i];
    const std::optional<fs::path> file = search.find(stack);
    if (!file) {
      missing.push_back(stack);
      continue;
    }
    if (i == 0) warn_if_ambiguous(stack, *file, search, progress);
    // Giving these a number would pass a subtomogram off as its first section.
    if (!list.numbered[i])
      check_image_indices(table.rows.source, {{stack}, {false}, {{}}}, StackSet({*file}));
    stack = complete.table_path(*file);
  }
  store_paths(table, list, search, complete);
  if (missing.empty()) return;
  progress.warn(std::to_string(missing.size()) + " of the " + std::to_string(list.stacks.size()) +
                " stacks of " + table.rows.source + " were not found, such as " + missing.front() +
                ". They keep their paths; `frazil relocate` can change them.");
}

StackSource relocate_table(ParticleTable& table, const ParticleOptions& options, Progress& progress) {
  check_table(table, options.needs);
  return open_images(table, with_defaults(options), progress);
}

LoadedParticles load_particles(ParticleTable table, const ParticleOptions& options, Progress& progress) {
  const ParticleOptions complete = with_defaults(options);
  check_table(table, options.needs);
  StackSource images = open_images(table, complete, progress);
  ParticleSet set = to_particle_set(table);
  if (options.copies) images.prefer(options.copies(images));
  LoadedParticles loaded{std::move(table), std::move(set), std::move(images), {}};
  set_aside(loaded, find_faults(loaded, complete, progress));
  if (options.needs.halves) check_halves(loaded);
  return loaded;
}

}  // namespace frazil
