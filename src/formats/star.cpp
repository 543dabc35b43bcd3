#include "formats/star.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxLineBytes = std::size_t{16} << 20U;
constexpr std::size_t kMaxColumns = 10000;
// Even an empty column takes over a kilobyte. A model file of RELION's has four for each group.
constexpr std::size_t kMaxBlocksAndLabels = 500'000;

// Control characters count as blanks, which also disposes of CR, form feeds and DOS's end-of-file mark.
bool is_blank(char c) {
  return static_cast<unsigned char>(c) <= ' ';
}

bool is_quote(char c) {
  return c == '"' || c == '\'';
}

// STAR's keywords may be in either case.
bool starts_with_keyword(std::string_view word, std::string_view keyword) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  return std::ranges::equal(word.substr(0, keyword.size()), keyword, {}, lower);
}

class StarParser {
 public:
  explicit StarParser(const fs::path& path) : path_(path) {}

  std::vector<Table> parse() {
    TextStream stream(path_);
    std::string text;
    char line_end = 0;
    while (stream.read_more(text)) {
      if (line_end == 0) line_end = detect_line_end(text);
      std::size_t start = 0;
      for (std::size_t end = 0; (end = text.find(line_end, start)) != std::string::npos; start = end + 1) {
        parse_line(std::string_view(text).substr(start, end - start));
      }
      text.erase(0, start);
      if (text.size() > kMaxLineBytes) {
        throw InputError(path_, "line " + std::to_string(line_ + 1) + " is longer than 16 MB",
                         "Check that this is a STAR file.");
      }
    }
    parse_line(text);
    if (tables_.empty()) {
      throw InputError(path_, "is empty: it has no data_ block",
                       "Check the program that wrote it, or copy it again.");
    }
    return std::move(tables_);
  }

 private:
  enum class State : std::uint8_t { kPairs, kLabels, kRows };

  // Old Mac programs end lines with CR alone.
  static char detect_line_end(std::string_view text) {
    return std::ranges::count(text, '\r') > 2 * std::ranges::count(text, '\n') + 1 ? '\r' : '\n';
  }

  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const {
    throw InputError(path_, "line " + std::to_string(line_) + " " + cause, remedy);
  }

  void split(std::string_view line) {
    values_.clear();
    const char* at = line.data();
    const char* const end = at + line.size();
    while (true) {
      while (at != end && is_blank(*at)) ++at;
      if (at == end || *at == '#') return;
      const char* start = at++;
      if (values_.empty()) first_is_quoted_ = is_quote(*start);
      if (is_quote(*start)) {
        while (at != end && (*at != *start || (at + 1 != end && !is_blank(at[1])))) ++at;
        if (at == end) fail("has a quote that is never closed", "Close it, and follow it with a space.");
        values_.emplace_back(start + 1, at++);
      } else {
        while (at != end && !is_blank(*at)) ++at;
        values_.emplace_back(start, at);
      }
    }
  }

  void parse_line(std::string_view line) {
    ++line_;
    // Files joined with cat keep their byte-order marks.
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    split(line);
    if (values_.empty()) return;
    if (opens_block()) {
      start_table(std::string(values_[0].substr(5)));
    } else if (tables_.empty()) {
      fail("comes before any data_ block", "Check that this is a STAR file; comments must start with #.");
    } else if (!first_is_quoted_ && values_.size() == 1 && values_[0].size() == 5 &&
               starts_with_keyword(values_[0], "loop_")) {
      if (!tables_.back().columns().empty()) start_table(tables_.back().name);
      state_ = State::kLabels;
    } else if (is_label()) {
      add_label();
    } else {
      add_row();
    }
  }

  // Writers leave paths such as data_2024/a.mrc unquoted, even where one is a whole row.
  bool opens_block() const {
    if (first_is_quoted_ || values_.size() != 1 || !starts_with_keyword(values_[0], "data_")) return false;
    const bool fits_row = state_ != State::kPairs && tables_.back().columns().size() == 1;
    return !fits_row || values_[0].find_first_of("/.") == std::string_view::npos;
  }

  // Likewise a row may start with a path such as _old/a.mrc.
  bool is_label() const {
    if (first_is_quoted_ || !values_[0].starts_with('_')) return false;
    if (state_ == State::kPairs || values_.size() != tables_.back().columns().size()) return true;
    return values_.size() <= 2 && values_[0].find('/') == std::string_view::npos;
  }

  void count_heading() {
    if (++headings_ > kMaxBlocksAndLabels)
      fail("exceeds the limit of 500000 blocks and labels in a file", "Merge the blocks, or split the file.");
  }

  void start_table(std::string name) {
    constexpr std::size_t kLongestName = 4096;  // Each loop of the block holds a copy.
    if (name.size() > kLongestName)
      fail("names a block with more than 4096 characters", "Check that this is a STAR file.");
    if (name.ends_with(',') || name.ends_with(';'))
      fail("ends with a separator, as if a spreadsheet had saved it as CSV", "Save it as text with tabs.");
    count_heading();
    Table table(std::move(name));
    table.source = path_;
    tables_.push_back(std::move(table));
    state_ = State::kPairs;
  }

  void add_label() {
    if (state_ == State::kRows) start_table(tables_.back().name);
    Table& table = tables_.back();
    // Some writers put no space before the column's number, or no # before it.
    Column column(std::string(values_[0].substr(1, values_[0].find('#') - 1)));
    const bool numbered = values_.size() == 2 && parse_integer(values_[1]);
    if (state_ == State::kPairs ? values_.size() != 2 : values_.size() != 1 && !numbered) {
      fail("has " + std::to_string(values_.size() - 1) + " values after the label " + column.name(),
           state_ == State::kPairs
               ? "Give it one value, in quotes if it has spaces, or put loop_ before the labels."
               : "Put each label of a loop on a line of its own.");
    }
    if (table.has(column.name())) {
      fail("repeats a label: " + column.name() + " appears twice in block data_" + table.name,
           "Remove one of the two, with its values.");
    }
    if (table.columns().size() == kMaxColumns)
      fail("exceeds the limit of 10000 labels", "Remove some columns.");
    count_heading();
    table.is_list = state_ == State::kPairs;
    if (table.is_list) column.push_back(values_[1]);
    table.set(std::move(column));
  }

  void add_row() {
    Table& table = tables_.back();
    if (state_ == State::kPairs)
      fail("has values outside any loop", "Put loop_ and the labels before the rows.");
    if (values_.size() != table.columns().size()) {
      fail("has " + std::to_string(values_.size()) + " values for " + std::to_string(table.columns().size()) +
               " labels in block data_" + table.name,
           "Write \"\" for an empty value and quote any that has spaces; if the file was cut short, copy it "
           "again.");
    }
    table.append_row(values_);
    state_ = State::kRows;
  }

  fs::path path_;
  std::vector<Table> tables_;
  State state_ = State::kPairs;
  std::size_t line_ = 0, headings_ = 0;
  std::vector<std::string_view> values_;  // of the present line
  bool first_is_quoted_ = false;
};

bool needs_quotes(std::string_view value) {
  if (value.empty() || std::ranges::any_of(value, is_blank)) return true;
  const char first = value.front();
  if (first >= '+' && first <= '9') return false;
  return is_quote(first) || first == '#' || first == '_' || first == ';' || first == '\xef' ||
         starts_with_keyword(value, "data_") || starts_with_keyword(value, "loop_");
}

// A quote closes a string only before a blank.
bool can_enclose(char quote, std::string_view value) {
  const auto closes = [&](char a, char b) { return a == quote && is_blank(b); };
  return std::ranges::adjacent_find(value, closes) == value.end();
}

}  // namespace

std::vector<Table> read_star(const fs::path& path) {
  return StarParser(path).parse();
}

const Table* find_block(std::span<const Table> tables, std::string_view name) {
  const auto found = std::ranges::find(tables, name, &Table::name);
  return found == tables.end() ? nullptr : &*found;
}

bool star_can_hold(std::string_view value) {
  return !needs_quotes(value) ||
         ((can_enclose('"', value) || can_enclose('\'', value)) &&
          value.find_first_of(std::string_view("\n\r\0", 3)) == std::string_view::npos);
}

void StarWriter::append_value(const Column& column, std::size_t row) {
  const std::size_t start = line_.size();
  column.append_text(row, line_);
  const std::string_view value = std::string_view(line_).substr(start);
  if (!needs_quotes(value)) return;
  const char quote = can_enclose('"', value) ? '"' : '\'';
  if (!star_can_hold(value)) {
    throw InputError(file_.path(),
                     "STAR cannot hold the " + column.name() + " of row " + std::to_string(row + 1) + ": " +
                         std::string(value),
                     "Rename it without line breaks, and with one kind of quote at most.");
  }
  line_.insert(start, 1, quote);
  line_ += quote;
}

void StarWriter::write(const Table& table) {
  const std::vector<Column>& columns = table.columns();
  const bool as_pairs = table.is_list && table.rows() == 1;
  line_ = "\n# version 30001\n\ndata_" + table.name + "\n\n";
  if (!as_pairs && !columns.empty()) line_ += "loop_\n";
  for (std::size_t i = 0; i < columns.size(); ++i) {
    line_ += "_" + columns[i].name() + " ";
    if (as_pairs) {
      append_value(columns[i], 0);
    } else {
      line_ += "#" + std::to_string(i + 1);
    }
    line_ += '\n';
  }
  file_.write(line_);
  for (std::size_t row = 0; !as_pairs && row < table.rows(); ++row) {
    line_.clear();
    for (const Column& column : columns) {
      append_value(column, row);
      line_ += ' ';
    }
    line_.back() = '\n';
    file_.write(line_);
  }
  file_.write("\n");
}

void write_star(const fs::path& path, std::span<const Table> tables) {
  StarWriter writer(path);
  for (const Table& table : tables) writer.write(table);
  writer.commit();
}

}  // namespace frazil
