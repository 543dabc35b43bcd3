#include "formats/file_kind.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "core/error.hpp"
#include "core/letter_case.hpp"
#include "formats/picker_file.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

using namespace std::string_view_literals;

struct Naming {
  std::string_view name, phrase, extensions;
};

constexpr std::array kNamings = {Naming{"unknown", "of a kind that Frazil does not read", ""},
                                 Naming{"mrc", "an MRC file", " .mrc .mrcs .map .ccp4 .st "},
                                 Naming{"star", "a STAR file", " .star "},
                                 Naming{"cs", "a CryoSPARC dataset", " .cs "},
                                 Naming{"csg", "a CryoSPARC result group", " .csg "},
                                 Naming{"pdb", "an atomic model", " .pdb .ent "},
                                 Naming{"mmcif", "an atomic model", " .cif .mmcif "},
                                 Naming{"fsc_xml", "an FSC curve", ""},
                                 Naming{"tiff", "a TIFF file", " .tif .tiff .gain "},
                                 Naming{"eer", "an EER movie", " .eer "},
                                 Naming{"dm4", "a DigitalMicrograph file", " .dm4 .dm3 "},
                                 Naming{"epu_xml", "EPU's record of an exposure", ""},
                                 Naming{"mdoc", "SerialEM's record of an exposure", " .mdoc "},
                                 Naming{"defects", "a list of defects", ""},
                                 Naming{"picker", "a trained picker", ""}};

FileKind kind_by_name(std::filesystem::path path) {
  if (compression_of(InputFile(path)) != Compression::kNone && path.stem().has_extension())
    path = path.stem();
  const std::string extension = " " + lower_case(path.extension()) + " ";
  for (std::size_t i = 0; i < kNamings.size(); ++i) {
    if (kNamings[i].extensions.find(extension) != std::string_view::npos) return static_cast<FileKind>(i);
  }
  // MotionCor2's list is four bare columns, like a list of boxes.
  const bool names_defects =
      extension == " .txt " && lower_case(path.stem()).find("defect") != std::string::npos;
  return names_defects ? FileKind::kDefects : FileKind::kUnknown;
}

/// Each line without its indentation, in lower case and after a line feed.
std::string flatten(std::string_view text) {
  std::string lines = "\n";
  for (const char c : text) {
    if (c == '\r' || c == '\n') {
      lines += '\n';
    } else if (lines.back() != '\n' || (c != ' ' && c != '\t')) {
      lines += c;
    }
  }
  return lower_case(std::move(lines));
}

FileKind kind_by_text(const std::string& lines) {
  const auto has = [&](std::string_view words) { return lines.find(words) != std::string::npos; };
  if (has("\ndata_")) {
    // mmCIF's labels are category.item.
    const std::size_t label = lines.find("\n_");
    const std::size_t end = lines.find_first_of(". \t\n", label + 1);
    return label != std::string::npos && end != std::string::npos && lines[end] == '.' ? FileKind::kMmcif
                                                                                       : FileKind::kStar;
  }
  if (has("\nresults:") && has("metafile:")) return FileKind::kCsg;
  if (has("<fsc")) return FileKind::kFscXml;
  if (has("<microscopeimage")) return FileKind::kEpuXml;
  if (has("\n[frameset") || has("\n[zvalue")) return FileKind::kMdoc;
  for (const char* words : {"<defects", "\ncamerasizex", "\nbadcolumns", "\nbadrows", "\nbadpixels"}) {
    if (has(words)) return FileKind::kDefects;
  }
  if (has("\natom  ") || has("\nhetatm") || has("\nheader  ") || has("\ncryst1")) return FileKind::kPdb;
  return FileKind::kUnknown;
}

}  // namespace

FileKind identify_file(const std::filesystem::path& path) {
  constexpr std::size_t kHeadBytes = 1024, kMapWordOffset = 208;
  const std::string head = InputStream(path).read(kHeadBytes);
  if (head.empty() && kind_by_name(path) == FileKind::kUnknown)
    throw InputError(path, "is empty", "Check the program that wrote it, or copy it again.");
  if (head.starts_with(kPickerSignature)) return FileKind::kPicker;
  if (head.starts_with("\x93NUMPY") || (head.size() > 6 && head.substr(1, 5) == "CSDAT"))
    return FileKind::kCs;
  if (head.starts_with("II*\0"sv) || head.starts_with("II+\0"sv) || head.starts_with("MM\0"sv)) {
    // Only the directories tell them apart, so a reader of either must be ready for the other.
    return kind_by_name(path) == FileKind::kEer ? FileKind::kEer : FileKind::kTiff;
  }
  const bool is_utf16 = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  if (!is_utf16 && head.find('\0') != std::string::npos) {
    const bool is_marked = head.size() == kHeadBytes && head.substr(kMapWordOffset, 3) == "MAP";
    return is_marked ? FileKind::kMrc : kind_by_name(path);
  }
  std::string text;
  TextStream(path).read_more(text);
  const FileKind kind = kind_by_text(flatten(text));
  return kind == FileKind::kUnknown ? kind_by_name(path) : kind;
}

std::string_view file_kind_name(FileKind kind) {
  return kNamings.at(static_cast<std::size_t>(kind)).name;
}

std::string_view file_kind_phrase(FileKind kind) {
  return kNamings.at(static_cast<std::size_t>(kind)).phrase;
}

}  // namespace frazil
