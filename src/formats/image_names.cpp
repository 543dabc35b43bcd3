#include "formats/image_names.hpp"

#include <limits>
#include <unordered_map>

#include "core/error.hpp"
#include "core/progress.hpp"

namespace frazil {
namespace {

struct ImageName {
  std::optional<std::int64_t> number;
  std::string_view stack;
};

ImageName split_name(std::string_view text) {
  ImageName name{.number = {}, .stack = text};
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    // An @ that follows anything but a number is part of the path.
    name.number = parse_integer(text.substr(0, at));
    if (name.number) name.stack.remove_prefix(at + 1);
  }
  for (const std::string_view suffix : {":mrcs", ":mrc"}) {
    if (name.stack.ends_with(suffix)) name.stack.remove_suffix(suffix.size());
  }
  return name;
}

}  // namespace

ImageList list_images(const Table& rows) {
  const Column& column = rows.column("rlnImageName");
  ImageList list;
  list.images.reserve(column.size());
  std::unordered_map<std::string, std::uint32_t> known;
  std::string text;
  std::uint32_t stack = 0;
  for (std::size_t row = 0; row < column.size(); ++row) {
    text.clear();
    column.append_text(row, text);
    const ImageName name = split_name(text);
    const std::int64_t number = name.number.value_or(1);
    if (number == 0) {
      throw InputError(rows.source,
                       "row " + std::to_string(row + 1) + " asks for image 0 of " + std::string(name.stack) +
                           ", but images are counted from 1",
                       "If the table counts from 0, add 1 to every index in rlnImageName.");
    }
    if (name.stack.empty() || number < 0 || number > std::numeric_limits<std::int32_t>::max()) {
      rows.reject(column, row, "an image's index and stack, such as 12@particles.mrcs");
    }
    if (row == 0 || name.stack != list.stacks[stack]) {
      const auto [entry, added] =
          known.try_emplace(std::string(name.stack), static_cast<std::uint32_t>(known.size()));
      if (added) {
        list.stacks.push_back(entry->first);
        list.numbered.push_back(true);
      }
      stack = entry->second;
      count_work();
    }
    if (!name.number) list.numbered[stack] = false;
    list.images.push_back({stack, static_cast<std::uint32_t>(number - 1)});
  }
  return list;
}

std::string format_image_name(std::uint32_t index, std::string_view stack) {
  constexpr std::size_t kDigits = 6;
  std::string name = std::to_string(index + 1);
  if (name.size() < kDigits) name.insert(0, kDigits - name.size(), '0');
  name += '@';
  name += stack;
  if (!stack.ends_with(".mrcs")) name += ":mrcs";
  return name;
}

void store_image_names(Table& rows, std::span<const std::string> stacks, std::span<const ImageRef> images) {
  Column column("rlnImageName");
  for (const ImageRef image : images) column.push_back(format_image_name(image.index, stacks[image.stack]));
  rows.set(std::move(column));
  count_work();
}

}  // namespace frazil
