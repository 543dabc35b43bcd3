// rlnImageName: `000012@path.mrcs` is the twelfth image of that stack.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/table.hpp"

namespace frazil {

struct ImageRef {
  std::uint32_t stack = 0;
  std::uint32_t index = 0;  ///< from 0

  auto operator<=>(const ImageRef&) const = default;
};

struct ImageList {
  std::vector<std::string> stacks;  ///< as the table spells them, less any `:mrcs`; in order of first use
  std::vector<bool> numbered;       ///< for each stack; false if a row names it without a number
  std::vector<ImageRef> images;     ///< one for each row
};

/// Throws InputError if a name is malformed or counts from 0.
ImageList list_images(const Table& rows);

/// `index` is from 0. A stack that does not end in .mrcs gains `:mrcs`, without which RELION refuses it.
std::string format_image_name(std::uint32_t index, std::string_view stack);

void store_image_names(Table& rows, std::span<const std::string> stacks, std::span<const ImageRef> images);

}  // namespace frazil
