// A trained picker on disk. docs/formats.md gives the layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "core/picker_model.hpp"

namespace frazil {

inline constexpr std::string_view kPickerSignature = "FRAZILPK";
inline constexpr std::uint32_t kPickerVersion = 1;

/// Throws InputError unless it is a whole picker of a known version, whose layers fit together.
PickerModel read_picker(const std::filesystem::path& path);
void write_picker(const std::filesystem::path& path, const PickerModel& model);

}  // namespace frazil
