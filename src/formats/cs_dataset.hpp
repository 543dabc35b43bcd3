// A CryoSPARC dataset: the fields of a main file and its passthrough files, joined by uid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/progress.hpp"
#include "formats/record_array.hpp"

namespace frazil {

/// One result of a .csg file.
struct CsResult {
  std::string prefix;  ///< of its fields: "ctf"
  std::string metafile;
  std::optional<std::uint64_t> items = {};
};

struct CsGroup {
  std::string type;  ///< "particle", "exposure", "volume"…
  std::vector<CsResult> results;
};

CsGroup read_cs_group(const std::filesystem::path& path);

/// What a name such as cryosparc_P9_J209_class_00_005_particles.cs says.
struct CsFileName {
  std::string job;     ///< "J209"; empty if it names none
  std::string output;  ///< "particles_class_0"; that of all classes is "particles"
  /// -1 if it gives none, and the largest there is for "final".
  std::int64_t iteration = -1;
  bool is_passthrough = false;
};

CsFileName parse_cs_name(const std::filesystem::path& file);

/// What the fields start with in which Frazil exports what CryoSPARC has no field for.
inline constexpr std::string_view kOwnFieldPrefix = "frazil/";

/// One field, in the order of the main file's rows.
class CsField {
 public:
  CsField(const RecordArray& array, const RecordField& field, std::span<const std::uint32_t> rows)
      : array_(&array), field_(&field), rows_(rows) {}

  const std::string& name() const { return field_->name; }
  std::size_t count() const { return field_->count; }
  const std::filesystem::path& file() const { return array_->path(); }
  double number(std::size_t row, std::size_t item = 0) const {
    return array_->number(*field_, rows_[row], item);
  }
  std::uint64_t whole(std::size_t row, std::size_t item = 0) const {
    return array_->whole(*field_, rows_[row], item);
  }
  std::string text(std::size_t row, std::size_t item = 0) const {
    return array_->text(*field_, rows_[row], item);
  }

 private:
  const RecordArray* array_;
  const RecordField* field_;
  std::span<const std::uint32_t> rows_;
};

/// The passthrough file that lies beside a main file and belongs to it: it has "passthrough" in its name, no
/// other job's number, and all the uids. Of several, it is the one that is named after the same output. Empty
/// if there is none, or with a warning if several fit equally.
std::vector<std::filesystem::path> find_passthrough(const std::filesystem::path& main, Progress& progress);

class CsDataset {
 public:
  /// `path` is a .cs or .csg file. It decides the rows, and its fields win over the passthroughs'.
  CsDataset(const std::filesystem::path& path, std::span<const std::filesystem::path> passthroughs);
  CsDataset(const CsDataset&) = delete;
  CsDataset& operator=(const CsDataset&) = delete;
  CsDataset(CsDataset&&) = delete;
  CsDataset& operator=(CsDataset&&) = delete;
  ~CsDataset() = default;

  std::size_t rows() const { return parts_.front().array.rows(); }
  const std::vector<CsField>& fields() const { return fields_; }
  /// The .cs files that were joined, the main one first.
  std::vector<std::filesystem::path> files() const;
  /// Null if absent.
  const CsField* find(std::string_view name) const;

 private:
  struct Part {
    RecordArray array;
    std::vector<std::uint32_t> rows;  // for each of the main file's
  };

  void add_group(const std::filesystem::path& path);
  const Part& join(const std::filesystem::path& file);
  void take_fields(const Part& part, std::string_view prefix);

  std::deque<Part> parts_;  // which never move, since the fields point into them
  std::vector<CsField> fields_;
};

}  // namespace frazil
