#include "formats/picker_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"
#include "core/format.hpp"
#include "formats/file.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

struct PickerHeader {
  std::array<char, 8> signature{};
  std::uint32_t version = 0, layers = 0;
  double diameter = 0, pixel_size = 0;
  float threshold = 0, margin = 0;
  std::uint64_t bright = 0;
};
static_assert(sizeof(PickerHeader) == 48 && sizeof(ConvLayer) == 16 &&
              std::endian::native == std::endian::little);

[[noreturn]] void refuse_picker(const std::filesystem::path& path, const std::string& cause) {
  throw InputError(path, cause, "Copy it again, or make another with train-picker.");
}

std::uint32_t picker_checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// The limits keep a scan of one tile within a few hundred megabytes.
void check_picker_layers(const std::filesystem::path& path, std::span<const ConvLayer> layers) {
  constexpr int kLargestKernel = 15, kLargestStride = 4, kMostChannels = 128, kWidestField = 101;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto [size, stride, inputs, outputs] = layers[i];
    if (size < 1 || size > kLargestKernel || size % 2 == 0 || stride < 1 || stride > kLargestStride ||
        inputs != (i == 0 ? 1 : layers[i - 1].outputs) || outputs < 1 ||
        outputs > (i + 1 == layers.size() ? 1 : kMostChannels)) {
      refuse_picker(path, formatted("its layer {} cannot be: size {}, stride {}, from {} channels to {}",
                                    i + 1, size, stride, inputs, outputs));
    }
  }
  if (receptive_field(layers) > kWidestField)
    refuse_picker(path, formatted("its network sees over {} pixels across", kWidestField));
}

void check_picker_values(const std::filesystem::path& path, const PickerModel& model) {
  const double across = model.diameter / model.pixel_size;
  if (!(model.diameter >= 10 && model.diameter <= 10000 && across >= 5 && across <= 100)) {
    refuse_picker(path, formatted("its diameter of {:g} Å, on pixels of {:g} Å, is out of range",
                                  model.diameter, model.pixel_size));
  }
  if (!std::isfinite(model.threshold + model.margin) ||
      !std::ranges::all_of(model.network.weights, [](float weight) { return std::isfinite(weight); }))
    refuse_picker(path, "holds NaN or infinity");
}

}  // namespace

PickerModel read_picker(const std::filesystem::path& path) {
  constexpr std::uint32_t kMostLayers = 12;
  InputStream stream(path);
  std::string bytes = stream.read(sizeof(PickerHeader));
  if (!bytes.starts_with(kPickerSignature))
    throw InputError(path, "is not a picker", "Give the folder of a train-picker job, or its picker.frazil.");
  if (bytes.size() < sizeof(PickerHeader)) refuse_picker(path, "is cut short");
  const auto read_more = [&]<class T>(std::vector<T>& values, std::size_t count) {
    const std::string more = stream.read(count * sizeof(T));
    if (more.size() < count * sizeof(T)) refuse_picker(path, "is cut short");
    values.resize(count);
    std::memcpy(values.data(), more.data(), more.size());
    bytes += more;
  };
  PickerHeader header;
  std::memcpy(static_cast<void*>(&header), bytes.data(), sizeof(header));
  if (header.version != kPickerVersion) {
    throw InputError(path, formatted("is a picker of version {}, and not {}", header.version, kPickerVersion),
                     "Use the Frazil that made it, or train another.");
  }
  if (header.layers < 1 || header.layers > kMostLayers)
    refuse_picker(path, formatted("has {} layers, and not 1 to {}", header.layers, kMostLayers));

  PickerModel model{header.diameter, header.pixel_size,  header.threshold,
                    header.margin,   header.bright != 0, {}};
  read_more(model.network.layers, header.layers);
  check_picker_layers(path, model.network.layers);
  constexpr std::size_t kMostWeights = 2'000'000;
  const std::size_t count = weight_count(model.network.layers);
  if (count > kMostWeights)
    refuse_picker(path, formatted("has {} weights, and the limit is {}", count, kMostWeights));
  read_more(model.network.weights, count);
  const std::uint32_t expected = picker_checksum(bytes);
  std::vector<std::uint32_t> stored;
  read_more(stored, 1);
  if (stored[0] != expected) refuse_picker(path, "is damaged: its checksum does not match");
  if (!stream.read(1).empty()) refuse_picker(path, "goes on past its checksum");
  check_picker_values(path, model);
  return model;
}

void write_picker(const std::filesystem::path& path, const PickerModel& model) {
  PickerHeader header{.version = kPickerVersion,
                      .layers = static_cast<std::uint32_t>(model.network.layers.size()),
                      .diameter = model.diameter,
                      .pixel_size = model.pixel_size,
                      .threshold = model.threshold,
                      .margin = model.margin,
                      .bright = model.bright ? 1U : 0U};
  std::ranges::copy(kPickerSignature, header.signature.begin());
  std::string bytes;
  const auto append = [&](auto values) {
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  };
  append(std::span(&header, 1));
  append(std::span(model.network.layers));
  append(std::span(model.network.weights));
  const std::uint32_t checksum = picker_checksum(bytes);
  append(std::span(&checksum, 1));
  write_file(path, bytes);
}

}  // namespace frazil
