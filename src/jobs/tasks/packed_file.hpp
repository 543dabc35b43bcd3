// What tasks hand each other: bytes in blocks of short lines, of which those that are all zero are left out.
// The corners of an accumulator are, and all of one that a task has not touched. The blocks are followed by a
// bit for each line, the count of bytes and a signature.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "core/checkpoint.hpp"

namespace frazil {

/// Returns the file's size.
std::uint64_t write_packed(const std::filesystem::path& file, const Checkpoints::Transfer& content);

// These wait for a file that is not there yet. They throw Error if one is damaged or of another length.

/// Of its content, with the zeros.
std::uint64_t packed_length(const std::filesystem::path& file);

void read_packed(const std::filesystem::path& file, const Checkpoints::Transfer& content);

/// Adds the files to `content`, in their order. All are floats.
void add_packed(std::span<const std::filesystem::path> files, const Checkpoints::Transfer& content);

/// Writes one of `count` slices of the files' sum, with zeros elsewhere, so that all the slices add up to it.
/// Returns the slice's size.
std::uint64_t write_packed_slice(std::span<const std::filesystem::path> files, std::size_t index,
                                 std::size_t count, const std::filesystem::path& slice);

}  // namespace frazil
