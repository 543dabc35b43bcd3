// An entry holds a count, a Slot for each image in rising order, and the images. A slot names its stack by
// path, size and time of change, so a stack that has changed matches no entry.
#include "jobs/particle_cache.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "host/cache.hpp"
#include "jobs/record.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

using ImageName = std::pair<std::uint64_t, std::uint64_t>;  // the stack's hash, and the index in it

struct Slot {
  std::uint64_t stack = 0, index = 0, offset = 0;

  ImageName name() const { return {stack, index}; }
};

/// Fletcher's sums, which cost far less than the reading. They start from the name, so that an image which is
/// whole but misplaced fails too.
std::uint64_t checksum(ImageName name, std::span<const std::byte> bytes) {
  std::uint64_t sum = name.first + name.second, sums = 0;
  const std::size_t whole = bytes.size() - bytes.size() % sizeof sum;
  for (std::size_t at = 0; at < whole; at += sizeof sum) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    sums += sum += word;
  }
  for (const std::byte byte : bytes.subspan(whole)) sums += sum += std::to_integer<std::uint64_t>(byte);
  return sum ^ std::rotl(sums, 29);
}

/// How one job's images are named and stored. Each is followed by its checksum.
class Layout {
 public:
  explicit Layout(const StackSet& stacks) {
    for (std::size_t i = 0; i < stacks.files().size(); ++i) {
      const std::filesystem::path& file = stacks.files()[i];
      const MrcHeader& header = stacks.header(i);
      stacks_.push_back({hash_text(canonical(file).string() + '\n' + file_stamp(file)),
                         Shape::square(header.stored.nx).size(), header.type == PixelType::kFloat16});
    }
  }

  ImageName name(ImageRef image) const { return {stacks_[image.stack].hash, image.index}; }
  std::size_t pixels(ImageRef image) const { return stacks_[image.stack].pixels; }
  std::size_t bytes(ImageRef image) const {
    return pixels(image) * (stacks_[image.stack].is_float16 ? 2 : 4) + sizeof(std::uint64_t);
  }

  void encode(ImageRef image, std::span<const float> values, std::span<std::byte> stored) const {
    const std::span body = stored.first(stored.size() - sizeof(std::uint64_t));
    if (stacks_[image.stack].is_float16) {
      std::vector<std::uint16_t> halves(values.size());
      encode_float16(values, halves);
      std::memcpy(body.data(), halves.data(), body.size());
    } else {
      std::memcpy(body.data(), values.data(), body.size());
    }
    const std::uint64_t sum = checksum(name(image), body);
    std::memcpy(&stored[body.size()], &sum, sizeof sum);
  }

  bool decode(ImageRef image, std::span<const std::byte> stored, std::span<float> values) const {
    const std::span body = stored.first(stored.size() - sizeof(std::uint64_t));
    const std::uint64_t sum = checksum(name(image), body);
    if (std::memcmp(&stored[body.size()], &sum, sizeof sum) != 0) return false;
    decode_pixels(stacks_[image.stack].is_float16 ? PixelType::kFloat16 : PixelType::kFloat32, body,
                  values.size(), values);
    return true;
  }

 private:
  struct Stack {
    std::uint64_t hash;
    std::size_t pixels;
    bool is_float16;
  };

  std::vector<Stack> stacks_;
};

class CachedImages final : public ImageCopies {
 public:
  CachedImages(CacheEntry entry, std::vector<Slot> slots, Layout layout, Progress& progress)
      : entry_(std::move(entry)), slots_(std::move(slots)), layout_(std::move(layout)), progress_(progress) {
    entry_.touch();
  }
  CachedImages(const CachedImages&) = delete;
  CachedImages& operator=(const CachedImages&) = delete;
  ~CachedImages() override { entry_.touch(); }

  bool read(ImageRef image, std::span<float> pixels) const override {
    const auto slot = std::ranges::lower_bound(slots_, layout_.name(image), {}, &Slot::name);
    if (is_broken_ || slot == slots_.end()) return false;
    thread_local std::vector<std::byte> stored;
    stored.resize(layout_.bytes(image));
    if (entry_.read(slot->offset, stored) && layout_.decode(image, stored, pixels)) return true;
    if (!is_broken_.exchange(true)) {
      entry_.discard();
      progress_.warn(
          "The cache's copy of the particles is damaged. It was removed, and the originals are read.");
    }
    return false;
  }

 private:
  CacheEntry entry_;
  std::vector<Slot> slots_;
  Layout layout_;
  Progress& progress_;
  mutable std::atomic<bool> is_broken_ = false;
};

/// The entry that these images would make.
struct Plan {
  std::vector<ImageRef> images;
  std::vector<Slot> slots;
  std::uint64_t size = 0;

  Plan(const Layout& layout, std::span<const ImageRef> chosen) : images(chosen.begin(), chosen.end()) {
    const auto name = [&](ImageRef image) { return layout.name(image); };
    std::ranges::sort(images, {}, name);
    images.erase(std::ranges::unique(images, {}, name).begin(), images.end());
    size = sizeof size + images.size() * sizeof(Slot);
    for (const ImageRef image : images) {
      slots.push_back({name(image).first, image.index, size});
      size += layout.bytes(image);
    }
  }

  std::string key() const {
    const std::span bytes = std::as_bytes(std::span(slots));
    return formatted("{:016x}", hash_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }
};

/// Nothing unless it has all that are `wanted`.
std::optional<std::vector<Slot>> slots_of(const CacheEntry& entry, std::span<const Slot> wanted) {
  constexpr std::uint64_t kMostImages = 100'000'000;
  std::uint64_t count = 0;
  if (!entry.read(0, std::as_writable_bytes(std::span(&count, 1)))) return std::nullopt;
  std::byte last{};
  if (count < wanted.size() || count > kMostImages || !entry.read(count * sizeof(Slot), {&last, 1}))
    return std::nullopt;
  std::vector<Slot> slots(count);
  if (!entry.read(sizeof count, std::as_writable_bytes(std::span(slots))) ||
      !std::ranges::includes(slots, wanted, {}, &Slot::name, &Slot::name))
    return std::nullopt;
  return slots;
}

void copy_images(const StackSet& stacks, const Layout& layout, const Plan& plan, const CacheEntry& entry,
                 Progress& progress) {
  constexpr std::size_t kBatch = 16;
  const std::uint64_t count = plan.images.size();
  progress.begin("Copying the particles to the cache", count);
  entry.write(0, std::as_bytes(std::span(&count, 1)));
  entry.write(sizeof count, std::as_bytes(std::span(plan.slots)));
  parallel_for((count + kBatch - 1) / kBatch, [&](std::size_t batch) {
    std::vector<float> pixels;
    std::vector<std::byte> stored;
    for (std::size_t i = batch * kBatch; i < std::min(count, (batch + 1) * kBatch); ++i) {
      pixels.resize(layout.pixels(plan.images[i]));
      stored.resize(layout.bytes(plan.images[i]));
      stacks.read(plan.images[i], pixels);
      layout.encode(plan.images[i], pixels, stored);
      entry.write(plan.slots[i].offset, stored);
      progress.advance(1);
    }
  });
}

std::shared_ptr<const ImageCopies> find_or_copy(Job& job, const StackSource& images) {
  const Cache cache(job.record().cache, job.record().cache_quota);
  const Layout layout(images.stacks());
  Plan plan(layout, images.images());
  const auto use = [&](CacheEntry entry, std::vector<Slot> slots, bool was_copied) {
    job.result("cache", was_copied ? "copied" : "found");
    if (!was_copied) job.progress().note("The particles are in the cache already.");
    return std::make_shared<const CachedImages>(std::move(entry), std::move(slots), layout, job.progress());
  };
  const std::string own_key = plan.key();
  for (const std::string& key : cache.keys()) {
    std::optional<CacheEntry> entry = cache.open(key);
    if (!entry) continue;
    if (auto slots = slots_of(*entry, plan.slots)) return use(std::move(*entry), std::move(*slots), false);
    if (key == own_key) entry->discard();
  }
  bool was_copied = false, has_waited = false;
  const auto fill = [&](const CacheEntry& draft) {
    copy_images(images.stacks(), layout, plan, draft, job.progress());
    was_copied = true;
  };
  CacheEntry entry = cache.obtain(own_key, plan.size, fill, [&] {
    if (!std::exchange(has_waited, true))
      job.progress().begin("Waiting for another job to fill the cache", 0);
  });
  return use(std::move(entry), std::move(plan.slots), was_copied);
}

}  // namespace

std::shared_ptr<const ImageCopies> cache_particles(Job& job, const StackSource& images) {
  if (job.record().cache.empty()) return nullptr;
  if (job.record().nodes > 1) {
    job.progress().note("The cache is not used, since each node reads only its share of the particles.");
    return nullptr;
  }
  try {
    return find_or_copy(job, images);
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error&) {
    const Failure failure = current_failure(job.record().cache);
    job.progress().warn("The cache was not used, and the originals are read. " + failure.subject + ": " +
                        failure.cause + ". " + failure.remedy);
    job.result("cache", "unused");
    return nullptr;
  }
}

}  // namespace frazil
