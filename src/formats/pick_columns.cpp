#include "formats/pick_columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/letter_case.hpp"
#include "core/progress.hpp"
#include "formats/pick_files.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Cells = std::vector<std::string_view>;

constexpr std::size_t kMaxBytes = std::size_t{2} << 30U;
constexpr std::size_t kMaxCells = 10'000;   // of a line; any more are ignored
constexpr std::size_t kLinesSearched = 20;  // for a heading
constexpr const char* kRemedy =
    "Give x and y on each line, under a heading such as `micrograph,x,y,score` if there are other columns.";

enum Field : std::uint8_t { kX, kY, kWidth, kHeight, kScore, kName, kFields };
/// For each field, its place in a line.
using Layout = std::array<std::optional<std::size_t>, kFields>;

/// In lower case, less all but their letters.
constexpr std::array<std::string_view, kFields> kHeadings = {
    " x xcoord xcoordinate coordx coordinatex rlncoordinatex xpos posx centerx centrex xcenter xcentre xpx "
    "xpixels ",
    " y ycoord ycoordinate coordy coordinatey rlncoordinatey ypos posy centery centrey ycenter ycentre ypx "
    "ypixels ",
    "",
    "",
    " score confidence fom rlnautopickfigureofmerit ",
    " imagename image micrograph micrographname rlnmicrographname name file filename "};

std::string_view trimmed(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(unwanted)));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// Takes it off `text`.
std::string_view next_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trimmed(line, " ");
}

bool is_empty_row(std::string_view line) {
  return line.find_first_not_of(" \t,;\"") == std::string_view::npos;
}

/// An index that was taken for x would go unnoticed.
bool counts_rows(const Column& column) {
  constexpr std::size_t kEnough = 4;
  if (column.size() < kEnough || column.number(0) > 1) return false;
  for (std::size_t row = 1; row < kEnough; ++row) {
    if (column.number(row) != column.number(0).value_or(0) + static_cast<double>(row)) return false;
  }
  return true;
}

/// A space stands for any run of blanks.
char separator_of(std::string_view line) {
  line = trimmed(line, " \t");
  for (const char separator : {';', '\t', ','}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  return ' ';
}

void split(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  for (std::size_t start = 0, end = 0; start <= line.size() && cells.size() < kMaxCells; start = end + 1) {
    const std::size_t opening = separator == ' ' ? start : line.find_first_not_of(' ', start);
    const bool is_quoted = opening < line.size() && line[opening] == '"';
    const std::size_t from = is_quoted ? line.find('"', opening + 1) : start;
    end = std::min(line.size(),
                   separator == ' ' ? line.find_first_of(" \t", from) : line.find(separator, from));
    const std::string_view cell = trimmed(line.substr(start, end - start), " \t\"");
    if (!cell.empty() || separator != ' ') cells.push_back(cell);
  }
}

/// Spreadsheets that part cells by semicolons may write a decimal comma.
std::optional<double> number_in(std::string_view cell) {
  if (const auto number = parse_number(cell)) return number;
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

bool looks_like_pick(const Cells& cells) {
  return cells.size() > 1 && number_in(cells[1]) &&
         (number_in(cells.front()) || (cells.size() > 2 && number_in(cells[2])));
}

std::optional<Layout> layout_from_heading(const Cells& cells) {
  Layout layout;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    std::string word = " ";
    for (const unsigned char c : cells[i]) {
      // "x (Å)" must not pass for x in pixels.
      if (std::isalpha(c) != 0 || c > 127) word += static_cast<char>(std::tolower(c));
    }
    word += ' ';
    for (std::size_t field = 0; field < kFields; ++field) {
      if (!layout[field] && kHeadings[field].find(word) != std::string_view::npos) layout[field] = i;
    }
  }
  return layout[kX] && layout[kY] ? std::optional(layout) : std::nullopt;
}

/// The numbers are x and y, then a box's width and height, then a score.
Layout layout_from_values(const Cells& cells, const fs::path& extension) {
  Layout layout;
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (number_in(cells[i])) {
      numbers.push_back(i);
    } else if (!layout[kName] && !cells[i].empty()) {
      layout[kName] = i;
    }
  }
  constexpr double kSmallestBox = 8;
  const bool has_box =
      numbers.size() >= 4 &&
      (extension == ".box" || extension == ".cbox" ||
       (cells[numbers[2]] == cells[numbers[3]] && number_in(cells[numbers[2]]) >= kSmallestBox));
  for (std::size_t i = 0; i < std::min<std::size_t>(numbers.size(), has_box ? 4 : 2); ++i)
    layout[i] = numbers[i];
  // EMAN's fifth number is no score, but an early crYOLO's is.
  if (has_box && extension == ".cbox" && numbers.size() > 4) layout[kScore] = numbers[4];
  if (numbers.size() == 3) layout[kScore] = numbers[2];
  if (has_box) layout[kName].reset();
  return layout;
}

class ColumnReader {
 public:
  explicit ColumnReader(const fs::path& path) : path_(path), extension_(lower_case(path.extension())) {}

  PickColumns read() && {
    const std::string whole = read_text(path_, kMaxBytes);
    std::string_view text = whole;
    take_heading(text);
    const bool has_heading = layout_.has_value();
    for (; !text.empty(); count_work()) {
      ++line_;
      take_line(next_line(text));
    }
    if (!has_heading && counts_rows(x_))
      throw InputError(path_, "seems to start each line with its number", kRemedy);
    Table rows("particles");
    rows.source = path_;
    if (layout_ && (*layout_)[kName]) rows.set(std::move(names_));
    rows.set(std::move(x_));
    rows.set(std::move(y_));
    if (layout_ && (*layout_)[kScore]) rows.set(std::move(scores_));
    const bool has_boxes = layout_ ? (*layout_)[kWidth].has_value() : extension_ == ".box";
    return {has_boxes ? "box" : whole.starts_with("image_name\t") ? "topaz" : "columns", std::move(rows)};
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(path_, "line " + std::to_string(line_) + " " + cause, kRemedy);
  }

  /// Moves past the heading, if there is one. A title may stand above it, and NumPy writes it as a comment.
  void take_heading(std::string_view& text) {
    constexpr std::size_t kLongestComment = 6;
    std::string_view rest = text;
    for (std::size_t line = 1; line <= kLinesSearched; ++line) {
      const std::string_view content = next_line(rest), words = trimmed(content, "# ");
      const bool is_comment = content.starts_with('#');
      split(words, separator_of(words), cells_);
      if (!is_comment && looks_like_pick(cells_)) return;
      if (is_comment && cells_.size() > kLongestComment) continue;
      layout_ = layout_from_heading(cells_);
      if (!layout_) continue;
      heading_ = content;
      text = rest;
      line_ = line;
      return;
    }
  }

  void take_line(std::string_view line) {
    // Files that were joined end to end repeat their heading.
    if (is_empty_row(line) || line.starts_with('#') || line == heading_) return;
    if (x_.size() == 0) separator_ = separator_of(line);
    split(line, separator_, cells_);
    if (!layout_) layout_ = layout_from_values(cells_, extension_);
    take_pick();
  }

  std::string_view cell(Field field) const {
    const std::optional<std::size_t> place = (*layout_)[field];
    if (!place) fail("is neither a pick nor a heading that names x and y");
    if (*place >= cells_.size()) fail("has too few values");
    return cells_[*place];
  }

  double number(Field field) const {
    constexpr std::size_t kMaxShown = 40;
    // Between tabs, 1,234 may as well be over a thousand.
    const std::optional<double> value =
        separator_ == ';' ? number_in(cell(field)) : parse_number(cell(field));
    if (value && (field == kScore || std::isfinite(*value))) return *value;
    fail("has \"" + std::string(cell(field).substr(0, kMaxShown)) + "\" in place of a number");
  }

  /// Spreadsheets sum their columns in a last row.
  std::string_view micrograph() const {
    constexpr std::array<std::string_view, 6> kSummaries{"total", "totals",  "grand total",
                                                         "sum",   "average", "mean"};
    const std::string_view name = cell(kName);
    if (name.empty()) fail("names no micrograph");
    if (std::ranges::count(kSummaries, lower_case(std::string(trimmed(name, ":")))) > 0)
      throw InputError(
          path_,
          "line " + std::to_string(line_) + " is a spreadsheet's \"" + std::string(name) + "\", and no pick",
          "Remove that row.");
    return name;
  }

  void take_pick() {
    const Layout& layout = *layout_;
    x_.push_back(format_number(number(kX) + (layout[kWidth] ? number(kWidth) / 2 : 0)));
    y_.push_back(format_number(number(kY) + (layout[kHeight] ? number(kHeight) / 2 : 0)));
    if (layout[kScore]) scores_.push_back(format_number(number(kScore)));
    if (layout[kName]) names_.push_back(micrograph());
  }

  fs::path path_, extension_;
  std::size_t line_ = 0;
  char separator_ = ' ';
  std::string heading_;
  Cells cells_;
  std::optional<Layout> layout_;
  Column names_{"rlnMicrographName"}, x_{"rlnCoordinateX"}, y_{"rlnCoordinateY"}, scores_{kPickScoreLabel};
};

}  // namespace

bool starts_as_pick_columns(std::string_view text) {
  Cells cells;
  for (std::size_t line = 0; line < kLinesSearched; ++line) {
    const std::string_view words = trimmed(next_line(text), "# ");
    split(words, separator_of(words), cells);
    if (looks_like_pick(cells) || layout_from_heading(cells)) return true;
  }
  return false;
}

PickColumns read_pick_columns(const fs::path& path) {
  return ColumnReader(path).read();
}

}  // namespace frazil
