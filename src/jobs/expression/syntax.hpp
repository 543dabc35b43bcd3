// Expressions as trees, with their types checked as far as that is possible without a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace frazil::expression {

/// Holds every double, and every 64-bit id exactly.
using Number = long double;

/// Bytes of the expression's text.
struct Place {
  std::size_t begin = 0, end = 0;
};

struct Text {
  std::string flag, text;

  /// Throws the InputError that shows the text with `place` underlined.
  [[noreturn]] void fail(Place place, const std::string& cause, const std::string& remedy) const;
};

struct Token {
  enum class Kind : std::uint8_t { kNumber, kText, kName, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string text = {};  ///< a symbol or keyword in its usual spelling; a text without its quotes
  Place place = {};
};

/// The last is of the kind kEnd.
std::vector<Token> split_tokens(const Text& source);

/// A column is read as a number or as text, whichever its place calls for.
enum class Type : std::uint8_t { kNumber, kText, kTruth, kColumn };

// clang-format off
enum class Operation : std::uint8_t {
  kNumber, kText, kColumn, kRow,
  kNegate, kAdd, kSubtract, kMultiply, kDivide, kRemainder, kPower,
  kAbs, kSqrt, kLog, kExp, kSin, kCos, kFloor, kRound, kMin, kMax, kHypot,
  kMean, kMedian, kStd, kPercentile,
  kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kEqual, kUnequal, kIn,
  kContains, kMatches, kFinite, kNot, kAnd, kOr
};
// clang-format on

struct Node {
  Operation operation = Operation::kNumber;
  Type type = Type::kNumber;
  Place place = {};
  std::vector<std::size_t> operands = {};  ///< earlier nodes
  Number number = 0;
  std::string text = {};  ///< or a column's name
  int depth = 1;
};

/// Every node follows its operands, and the last is the whole. `wanted` is kTruth or kNumber.
std::vector<Node> parse(const Text& source, Type wanted);

/// Whether it is a condition or a formula is left open.
std::vector<Node> parse(const Text& source);

std::string lower_case(std::string_view text);

}  // namespace frazil::expression
