#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace frazil {

enum class FileKind : std::uint8_t {
  kUnknown,
  kMrc,
  kStar,
  kCs,
  kCsg,
  kPdb,
  kMmcif,
  kFscXml,
  kTiff,
  kEer,
  kDm4,
  kEpuXml,
  kMdoc,
  kDefects,
  kPicker
};

/// Judges by the first bytes, once unpacked, and by the name only where those say nothing: a damaged file is
/// then left to its reader, which can tell what is wrong with it.
FileKind identify_file(const std::filesystem::path& path);

inline bool is_cryosparc(FileKind kind) {
  return kind == FileKind::kCs || kind == FileKind::kCsg;
}

/// "mrc", "star", "cs"…
std::string_view file_kind_name(FileKind kind);
/// "an MRC file", for a sentence.
std::string_view file_kind_phrase(FileKind kind);

}  // namespace frazil
