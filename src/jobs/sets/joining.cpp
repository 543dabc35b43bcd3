#include "jobs/sets/joining.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "core/error.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

constexpr const char* kGroup = "rlnOpticsGroup";
constexpr const char* kGroupName = "rlnOpticsGroupName";

/// What the absence of a column means.
constexpr auto kNeutral =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"rlnDefocusAngle", "0"},
                                                                  {"rlnPhaseShift", "0"},
                                                                  {"rlnCtfBfactor", "0"},
                                                                  {"rlnCtfScalefactor", "1"},
                                                                  {"rlnOriginXAngst", "0"},
                                                                  {"rlnOriginYAngst", "0"},
                                                                  {"rlnOriginX", "0"},
                                                                  {"rlnOriginY", "0"},
                                                                  {"rlnNormCorrection", "1"},
                                                                  {"rlnRandomSubset", "0"},
                                                                  {kInvertedLabel, "0"},
                                                                  {"frazilSymmetryCopy", "1"},
                                                                  {"rlnImageDimensionality", "2"},
                                                                  {"rlnBeamTiltX", "0"},
                                                                  {"rlnBeamTiltY", "0"},
                                                                  {"rlnMagMat00", "1"},
                                                                  {"rlnMagMat01", "0"},
                                                                  {"rlnMagMat10", "0"},
                                                                  {"rlnMagMat11", "1"},
                                                                  {"rlnCtfDataArePhaseFlipped", "0"},
                                                                  {"rlnCtfDataAreCtfPremultiplied", "0"},
                                                                  {"rlnMtfFileName", ""}});

/// The absence of the first means that it equals the second.
constexpr auto kMirrors =
    std::to_array<std::array<std::string_view, 2>>({{"rlnDefocusV", "rlnDefocusU"},
                                                    {"rlnImageOriginalName", "rlnImageName"},
                                                    {"frazilSourceUid", "frazilUid"}});

/// No value can stand in for these.
constexpr auto kEssential =
    std::to_array<std::string_view>({"rlnDefocusU", "rlnVoltage", "rlnSphericalAberration",
                                     "rlnAmplitudeContrast", "rlnImagePixelSize", "rlnImageSize"});

std::string stand_in(const Table& table, const Column& other, std::vector<std::string>& unknown) {
  const std::string& label = other.name();
  if (std::ranges::count(kEssential, label) > 0) {
    throw InputError(table.source, "lacks " + label + ", which another of the tables has",
                     "Complete it with `frazil import` first.");
  }
  for (const auto& [known, value] : kNeutral) {
    if (known == label) return std::string(value);
  }
  if (label.ends_with("Zernike")) {
    std::string zeros = "[0";
    for (const char c : other.text(0)) zeros += c == ',' ? ",0" : "";
    return zeros + "]";
  }
  unknown.push_back(label);
  return other.number(0) ? "nan" : "None";
}

/// Gives this block of every table the same columns.
void complete_columns(std::vector<ParticleTable>& tables, Table ParticleTable::* block, Progress& progress) {
  std::vector<Column> examples;
  for (const ParticleTable& table : tables) {
    for (const Column& column : (table.*block).columns()) {
      if (std::ranges::count(examples, column.name(), &Column::name) > 0) continue;
      examples.emplace_back(column.name()).push_back(column.text(0));
    }
  }
  for (ParticleTable& whole : tables) {
    Table& table = whole.*block;
    std::vector<std::string> unknown;
    for (const Column& example : examples) {
      if (table.has(example.name())) continue;
      const auto* pair =
          std::ranges::find_if(kMirrors, [&](const auto& labels) { return labels[0] == example.name(); });
      if (pair != kMirrors.end() && table.has(pair->back())) {
        Column mirror = table.column(pair->back());
        mirror.rename(example.name());
        table.set(std::move(mirror));
      } else {
        table.fill(example.name(), stand_in(table, example, unknown));
      }
    }
    if (unknown.empty()) continue;
    progress.warn(table.source + " lacks " + join(unknown, ", ") + ", so its rows have nan or None there.");
  }
}

/// Zeros would pass for poses and spoil a reconstruction, and NaN would have the particles set aside.
void shelve_partial_angles(std::vector<ParticleTable>& tables, Progress& progress) {
  std::vector<std::string> shelved;
  for (const std::string angle : {"AngleRot", "AngleTilt", "AnglePsi"}) {
    const auto has = [&](const ParticleTable& table) { return table.rows.has("rln" + angle); };
    if (std::ranges::all_of(tables, has) || std::ranges::none_of(tables, has)) continue;
    shelved.push_back("rln" + angle + " is now frazilPartial" + angle);
    for (ParticleTable& table : tables) {
      Column* column = table.rows.find("rln" + angle);
      if (column == nullptr) continue;
      Column moved = *column;
      moved.rename("frazilPartial" + angle);
      table.rows.remove("rln" + angle);
      table.rows.set(std::move(moved));
    }
  }
  if (!shelved.empty()) progress.warn("Only some of the tables have poses, so " + join(shelved, ", ") + ".");
}

/// Equal for groups that differ only in their numbers, or in how values are spelt.
std::string optics_key(const Table& optics, std::size_t row, const Table& order) {
  std::string key;
  for (const Column& label : order.columns()) {
    if (label.name() == kGroup) continue;
    const Column& column = optics.column(label.name());
    const auto number = label.name() == kGroupName ? std::nullopt : column.number(row);
    key += (number ? format_number(static_cast<float>(*number)) : column.text(row)) + '\n';
  }
  return key;
}

void append_rows(Table& to, const Table& from, std::size_t first, std::size_t last) {
  std::string text;
  for (const Column& source : from.columns()) {
    Column& target = *to.find(source.name());
    for (std::size_t row = first; row < last; ++row) {
      text.clear();
      source.append_text(row, text);
      target.push_back(text);
    }
    count_work();
  }
}

/// Adds the groups of `table` that `joined` lacks, and gives its rows their numbers there.
void merge_optics(Table& joined, ParticleTable& table, std::map<std::string, std::size_t>& known) {
  std::vector<std::string> numbers;
  for (std::size_t group = 0; group < table.optics.rows(); ++group) {
    const auto [entry, added] = known.try_emplace(optics_key(table.optics, group, joined), joined.rows());
    numbers.push_back(std::to_string(entry->second + 1));
    if (!added) continue;
    append_rows(joined, table.optics, group, group + 1);
    joined.find(kGroup)->set(entry->second, numbers.back());
  }
  Column renumbered(kGroup);
  for (const int group : group_indices(table)) renumbered.push_back(numbers[group]);
  table.rows.set(std::move(renumbered));
}

}  // namespace

ParticleTable join_tables(std::vector<ParticleTable> tables, bool separate_optics, Progress& progress) {
  require(!tables.empty(), "a table");
  shelve_partial_angles(tables, progress);
  complete_columns(tables, &ParticleTable::optics, progress);
  complete_columns(tables, &ParticleTable::rows, progress);
  ParticleTable joined{tables[0].optics.select({}), tables[0].rows.select({}), {}};
  std::map<std::string, std::size_t> known;
  for (ParticleTable& table : tables) {
    if (separate_optics) known.clear();
    merge_optics(joined.optics, table, known);
    append_rows(joined.rows, table.rows, 0, table.rows.rows());
    for (Table& block : table.other_blocks) {
      if (std::ranges::count(joined.other_blocks, block.name, &Table::name) == 0)
        joined.other_blocks.push_back(std::move(block));
    }
    table = {};
  }
  name_groups(joined.optics);
  return joined;
}

}  // namespace frazil
