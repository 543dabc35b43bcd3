#include "jobs/expression/expression.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>
#include <optional>

#include "core/error.hpp"
#include "core/geometry.hpp"
#include "core/progress.hpp"
#include "jobs/expression/syntax.hpp"
#include "jobs/parameter.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

using expression::lower_case;
using expression::Node;
using expression::Number;
using expression::Operation;
using expression::Text;
using expression::Type;
using enum Operation;

std::vector<std::string> all_labels(const RowScope& scope) {
  std::vector<std::string> labels;
  for (const Column& column : scope.rows.columns()) labels.push_back(column.name());
  if (scope.optics == nullptr) return labels;
  for (const Column& column : scope.optics->columns()) {
    if (!scope.rows.has(column.name())) labels.push_back(column.name());
  }
  return labels;
}

std::string find_label(const Text& source, expression::Place place, const std::string& name,
                       const RowScope& scope) {
  const std::vector<std::string> labels = all_labels(scope);
  std::string bare = name.substr(name.starts_with('_') ? 1 : 0);
  const std::string lower = lower_case(bare);
  if (std::ranges::count(labels, bare) > 0) return bare;
  std::vector<std::string> found;
  for (const std::string& label : labels) {
    const std::string known = lower_case(label);
    if (known == lower || known == "rln" + lower || known == "frazil" + lower) found.push_back(label);
  }
  if (found.size() == 1) return found.front();
  if (!found.empty())
    source.fail(place, name + " could be " + join(found, " or "), "Write the label in full.");
  std::string hint = spelling_hint(bare, labels);
  if (hint.empty()) hint = spelling_hint("rln" + bare, labels);
  source.fail(place, scope.rows.source + " has no column " + name,
              hint + "Text needs quotes. The columns are " + join(labels, ", ") + ".");
}

/// Of finite values; a rank between two of them is interpolated.
double percentile(std::vector<double>& values, double percent) {
  std::ranges::sort(values);
  const double rank = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], rank - std::floor(rank));
}

/// Rounded to double at each step, so that 12000 / 10000 equals 1.2.
double calculate(Operation operation, double a, double b) {
  // clang-format off
  switch (operation) {
    case kNegate: return -a;
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kPower: return std::pow(a, b);
    case kAbs: return std::abs(a);
    case kSqrt: return std::sqrt(a);
    case kLog: return std::log(a);
    case kExp: return std::exp(a);
    case kSin: return std::sin(radians(a));
    case kCos: return std::cos(radians(a));
    case kFloor: return std::floor(a);
    case kRound: return std::round(a);
    case kMin: return std::isnan(b) ? b : std::min(a, b);
    case kMax: return std::isnan(b) ? b : std::max(a, b);
    case kHypot: return std::hypot(a, b);
    default: invariant_broken("an arithmetic operation", std::source_location::current());
  }
  // clang-format on
}

/// An expression whose names are bound to the columns of a table.
class Evaluator {
 public:
  Evaluator(const Text& source, Type wanted, const RowScope& scope)
      : scope_(scope), nodes_(parse(source, wanted)), columns_(nodes_.size()) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      Node& node = nodes_[i];
      if (node.operation == kColumn) {
        const std::string label = find_label(source, node.place, node.text, scope);
        const Table* table = scope.rows.has(label) ? &scope.rows : scope.optics;
        columns_[i] = {table, table->find(label)};
      } else if (node.operation >= kMean && node.operation <= kPercentile) {
        node.number = summarise(node);
        node.operation = kNumber;
      }
    }
  }

  template <class T, class Get>
  std::vector<T> for_rows(Get get) const {
    std::vector<T> values(scope_.rows.rows());
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = static_cast<T>(get(row));
      count_work();
    }
    return values;
  }

  std::size_t root() const { return nodes_.size() - 1; }

  Number number(std::size_t index, std::size_t row) const {
    const Node& node = nodes_[index];
    if (node.operation == kNumber) return node.number;
    if (node.operation == kRow) return row + 1;
    if (node.operation == kColumn) {
      if (const std::optional<Number> value = cell_number(index, row)) return *value;
      columns_[index].table->reject(*columns_[index].column, table_row(index, row), "a number");
    }
    const Number a = number(node.operands[0], row),
                 b = node.operands.size() > 1 ? number(node.operands[1], row) : 0;
    if (node.operation != kRemainder)
      return calculate(node.operation, static_cast<double>(a), static_cast<double>(b));
    // With the sign of the divisor, as angles need, and exact for ids.
    const Number remainder = std::fmod(a, b);
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
  }

  bool holds(std::size_t index, std::size_t row) const {
    const Node& node = nodes_[index];
    const std::size_t a = node.operands.front(), b = node.operands.back();
    const auto equals_item = [&](std::size_t member) { return std::is_eq(compare(a, member, row)); };
    // clang-format off
    switch (node.operation) {
      case kNot: return !holds(a, row);
      case kAnd: return holds(a, row) && holds(b, row);
      case kOr: return holds(a, row) || holds(b, row);
      case kLess: return std::is_lt(compare(a, b, row));
      case kLessOrEqual: return std::is_lteq(compare(a, b, row));
      case kGreater: return std::is_gt(compare(a, b, row));
      case kGreaterOrEqual: return std::is_gteq(compare(a, b, row));
      case kEqual: return equals_item(b);
      case kUnequal: return !equals_item(b);
      case kIn: return std::any_of(node.operands.begin() + 1, node.operands.end(), equals_item);
      case kFinite: return std::isfinite(number(a, row));
      case kContains: return text(a, row).find(text(b, row)) != std::string::npos;
      case kMatches: return fnmatch(text(b, row).c_str(), text(a, row).c_str(), 0) == 0;
      default: invariant_broken("a condition", std::source_location::current());
    }
    // clang-format on
  }

 private:
  struct BoundColumn {
    const Table* table = nullptr;
    const Column* column = nullptr;
  };

  std::size_t table_row(std::size_t index, std::size_t row) const {
    return columns_[index].table == &scope_.rows ? row : static_cast<std::size_t>(scope_.groups[row]);
  }

  std::optional<Number> cell_number(std::size_t index, std::size_t row) const {
    const Column& column = *columns_[index].column;
    const std::optional<double> value = column.number(table_row(index, row));
    if (value && *value >= 0x1p53) {
      if (const std::optional<std::uint64_t> id = column.id(table_row(index, row))) return *id;
    }
    return value;
  }

  std::string text(std::size_t index, std::size_t row) const {
    if (nodes_[index].operation == kText) return nodes_[index].text;
    return columns_[index].column->text(table_row(index, row));
  }

  /// Two columns are compared as numbers where both are numbers, and as text elsewhere.
  std::partial_ordering compare(std::size_t a, std::size_t b, std::size_t row) const {
    const Type first = nodes_[a].type, second = nodes_[b].type;
    const bool as_text = first == Type::kColumn && second == Type::kColumn
                             ? !cell_number(a, row) || !cell_number(b, row)
                             : first == Type::kText || second == Type::kText;
    if (as_text) return text(a, row) <=> text(b, row);
    return number(a, row) <=> number(b, row);
  }

  double summarise(const Node& node) const {
    std::vector<double> values =
        for_rows<double>([&](std::size_t row) { return number(node.operands[0], row); });
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) return NAN;
    if (node.operation == kMedian) return percentile(values, 50);
    if (node.operation == kPercentile)
      return percentile(values, static_cast<double>(nodes_[node.operands[1]].number));
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    if (node.operation == kMean) return mean;
    double squares = 0;
    for (const double value : values) squares += square(value - mean);
    return std::sqrt(squares / count);
  }

  const RowScope& scope_;
  std::vector<Node> nodes_;
  std::vector<BoundColumn> columns_;  // by node
};

}  // namespace

void check_condition(const std::string& flag, const std::string& text) {
  parse(Text{flag, text}, Type::kTruth);
}

void check_formula(const std::string& flag, const std::string& text) {
  parse(Text{flag, text}, Type::kNumber);
}

std::vector<bool> test_rows(const std::string& flag, const std::string& text, const RowScope& scope) {
  const Evaluator evaluator({flag, text}, Type::kTruth, scope);
  return evaluator.for_rows<bool>([&](std::size_t row) { return evaluator.holds(evaluator.root(), row); });
}

std::vector<double> evaluate_rows(const std::string& flag, const std::string& text, const RowScope& scope) {
  const Evaluator evaluator({flag, text}, Type::kNumber, scope);
  return evaluator.for_rows<double>([&](std::size_t row) { return evaluator.number(evaluator.root(), row); });
}

std::vector<std::string> named_columns(const std::string& flag, const std::string& text,
                                       const RowScope& scope) {
  const Text source{flag, text};
  std::vector<std::string> labels;
  for (const Node& node : parse(source)) {
    if (node.operation != kColumn) continue;
    std::string label = find_label(source, node.place, node.text, scope);
    if (std::ranges::count(labels, label) == 0) labels.push_back(std::move(label));
  }
  return labels;
}

std::string column_label(const std::string& flag, const std::string& name, const RowScope& scope) {
  return find_label({flag, name}, {0, name.size()}, name, scope);
}

}  // namespace frazil
