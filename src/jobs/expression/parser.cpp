#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <utility>

#include "core/table.hpp"
#include "jobs/expression/syntax.hpp"
#include "jobs/parameter.hpp"
#include "jobs/text.hpp"

namespace frazil::expression {
namespace {

using enum Operation;
using Operator = std::pair<std::string_view, Operation>;

// Parsing and evaluation both recurse.
constexpr int kMaxNesting = 100, kMaxDepth = 1000;

constexpr auto kComparisons = std::to_array<Operator>({{"<", kLess},
                                                       {"<=", kLessOrEqual},
                                                       {">", kGreater},
                                                       {">=", kGreaterOrEqual},
                                                       {"==", kEqual},
                                                       {"!=", kUnequal}});
constexpr auto kSums = std::to_array<Operator>({{"+", kAdd}, {"-", kSubtract}});
constexpr auto kProducts = std::to_array<Operator>({{"*", kMultiply}, {"/", kDivide}, {"%", kRemainder}});
constexpr auto kAnds = std::to_array<Operator>({{"and", kAnd}});
constexpr auto kOrs = std::to_array<Operator>({{"or", kOr}});

struct Function {
  std::string_view name;
  Operation operation;
  std::size_t arguments = 1;
  Type takes = Type::kNumber, gives = Type::kNumber;
};

constexpr auto kFunctions = std::to_array<Function>({{"abs", kAbs},
                                                     {"sqrt", kSqrt},
                                                     {"log", kLog},
                                                     {"exp", kExp},
                                                     {"sin", kSin},
                                                     {"cos", kCos},
                                                     {"floor", kFloor},
                                                     {"round", kRound},
                                                     {"min", kMin, 2},
                                                     {"max", kMax, 2},
                                                     {"hypot", kHypot, 2},
                                                     {"mean", kMean},
                                                     {"median", kMedian},
                                                     {"std", kStd},
                                                     {"percentile", kPercentile, 2},
                                                     {"finite", kFinite, 1, Type::kNumber, Type::kTruth},
                                                     {"contains", kContains, 2, Type::kText, Type::kTruth},
                                                     {"matches", kMatches, 2, Type::kText, Type::kTruth}});

std::string type_name(Type type) {
  constexpr std::array kNames = {"a number", "text", "a condition", "a column"};
  return kNames.at(static_cast<std::size_t>(type));
}

Number literal_value(const std::string& text) {
  std::uint64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) return whole;
  return *parse_number(text);
}

/// Recursive descent, from the loosest operator to the tightest. Each rule returns the index of its node.
class Parser {
 public:
  explicit Parser(const Text& source) : source_(source), tokens_(split_tokens(source)) {}

  std::vector<Node> whole(std::optional<Type> wanted) {
    const std::size_t root = alternatives();
    if (next().kind != Token::Kind::kEnd) unexpected("an operator or the end");
    if (wanted) expect(root, *wanted);
    return std::move(nodes_);
  }

 private:
  using Rule = std::size_t (Parser::*)();

  const Token& next() const { return tokens_[position_]; }
  bool is_next(std::string_view symbol) const {
    return next().kind == Token::Kind::kSymbol && next().text == symbol;
  }
  bool take(std::string_view symbol) { return is_next(symbol) && ++position_ > 0; }

  std::optional<Operation> take(std::span<const Operator> operators) {
    for (const auto& [symbol, operation] : operators) {
      if (take(symbol)) return operation;
    }
    return std::nullopt;
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    const auto [begin, end] = next().place;
    const std::string found = begin == end ? "the end" : "'" + source_.text.substr(begin, end - begin) + "'";
    source_.fail(next().place, "expected " + wanted + " but found " + found,
                 is_next(",") ? "Write decimals with a point, and a list as `x in (1, 2)`."
                              : "Write it like this: rlnDefocusU < 20000 and rlnClassNumber in (1, 4).");
  }

  void expect(std::size_t index, Type wanted) const {
    const Node& node = nodes_[index];
    if (node.type == wanted || (node.type == Type::kColumn && wanted != Type::kTruth)) return;
    source_.fail(node.place, "expected " + type_name(wanted) + " but found " + type_name(node.type),
                 wanted == Type::kTruth
                     ? "Compare it with something, as in `x > 0`."
                     : "Put text in quotes and numbers without, and join conditions by `and` or `or`.");
  }

  /// The new node reaches from `begin` to the last token that was taken.
  std::size_t add(Operation operation, Type type, std::size_t begin, std::vector<std::size_t> operands = {}) {
    Node node{operation, type, {begin, tokens_[position_ - 1].place.end}, std::move(operands)};
    for (const std::size_t operand : node.operands)
      node.depth = std::max(node.depth, nodes_[operand].depth + 1);
    if (node.depth > kMaxDepth) {
      source_.fail(tokens_[position_ - 1].place, "it has more than 1000 operators in a row",
                   "Give many values as a list: x in (1, 2, 3).");
    }
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  std::size_t combine(Operation operation, Type type, std::size_t left, std::size_t right) {
    expect(left, type);
    expect(right, type);
    return add(operation, type, nodes_[left].place.begin, {left, right});
  }

  std::size_t chain(std::span<const Operator> operators, Type type, Rule operand) {
    std::size_t left = (this->*operand)();
    while (const auto operation = take(operators)) left = combine(*operation, type, left, (this->*operand)());
    return left;
  }

  std::size_t nested(Rule rule) {
    if (++nesting_ > kMaxNesting)
      source_.fail(next().place, "it is nested more than 100 deep", "Simplify it.");
    const std::size_t node = (this->*rule)();
    --nesting_;
    return node;
  }

  std::size_t prefixed(Operation operation, Type type, Rule rule) {
    const std::size_t begin = tokens_[position_ - 1].place.begin, operand = nested(rule);
    expect(operand, type);
    return add(operation, type, begin, {operand});
  }

  std::size_t alternatives() { return chain(kOrs, Type::kTruth, &Parser::conjunction); }
  std::size_t conjunction() { return chain(kAnds, Type::kTruth, &Parser::negation); }
  std::size_t negation() {
    return take("not") ? prefixed(kNot, Type::kTruth, &Parser::negation) : comparison();
  }
  std::size_t sum() { return chain(kSums, Type::kNumber, &Parser::product); }
  std::size_t product() { return chain(kProducts, Type::kNumber, &Parser::signed_power); }

  void expect_comparable(std::size_t left, std::size_t right) const {
    const Type first = nodes_[left].type, second = nodes_[right].type;
    const Type common =
        (first == Type::kColumn ? second : first) == Type::kText ? Type::kText : Type::kNumber;
    expect(left, common);
    expect(right, common);
  }

  /// `a < b < c` is `a < b and b < c`.
  std::size_t comparison() {
    std::size_t left = sum();
    if (is_next("in") || is_next("not")) return membership(left);
    std::optional<std::size_t> all;
    while (const auto operation = take(kComparisons)) {
      const std::size_t right = sum();
      expect_comparable(left, right);
      const std::size_t link = add(*operation, Type::kTruth, nodes_[left].place.begin, {left, right});
      all = all ? combine(kAnd, Type::kTruth, *all, link) : link;
      left = right;
    }
    return all.value_or(left);
  }

  std::size_t membership(std::size_t item) {
    const bool negated = take("not");
    if (!take("in")) unexpected("'in'");
    const bool square = take("[");
    if (!square && !take("(")) unexpected("a list in brackets");
    std::vector<std::size_t> operands = list(square ? "]" : ")");
    for (const std::size_t member : operands) expect_comparable(item, member);
    operands.insert(operands.begin(), item);
    const std::size_t begin = nodes_[item].place.begin,
                      found = add(kIn, Type::kTruth, begin, std::move(operands));
    return negated ? add(kNot, Type::kTruth, begin, {found}) : found;
  }

  std::vector<std::size_t> list(const std::string& closing) {
    std::vector<std::size_t> items{nested(&Parser::alternatives)};
    while (take(",")) items.push_back(nested(&Parser::alternatives));
    if (!take(closing)) unexpected("',' or '" + closing + "'");
    return items;
  }

  std::size_t signed_power() {
    if (take("-")) return prefixed(kNegate, Type::kNumber, &Parser::signed_power);
    take("+");
    const std::size_t base = value();
    return take("^") ? combine(kPower, Type::kNumber, base, nested(&Parser::signed_power)) : base;
  }

  std::size_t value() {
    if (take("(")) {
      const std::size_t inner = nested(&Parser::alternatives);
      if (!take(")")) unexpected("')'");
      return inner;
    }
    const Token& token = next();
    if (token.kind == Token::Kind::kSymbol || token.kind == Token::Kind::kEnd) unexpected("a value");
    ++position_;
    if (token.kind == Token::Kind::kName && take("(")) return call(token);
    const std::size_t index = add(kNumber, Type::kNumber, token.place.begin);
    Node& node = nodes_[index];
    node.text = token.text;
    if (token.kind == Token::Kind::kNumber) {
      node.number = literal_value(token.text);
    } else if (token.kind == Token::Kind::kText) {
      node.operation = kText;
      node.type = Type::kText;
    } else if (source_.text.substr(token.place.begin, token.place.end - token.place.begin) == "row") {
      node.operation = kRow;
    } else {
      node.operation = kColumn;
      node.type = Type::kColumn;
    }
    return index;
  }

  std::size_t call(const Token& name) {
    const auto* function = std::ranges::find(kFunctions, lower_case(name.text), &Function::name);
    if (function == kFunctions.end()) {
      std::vector<std::string> names;
      for (const Function& known : kFunctions) names.emplace_back(known.name);
      source_.fail(name.place, "there is no function " + name.text,
                   spelling_hint(name.text, names) + "The functions are " + join(names, ", ") + ".");
    }
    std::vector<std::size_t> arguments = list(")");
    if (arguments.size() != function->arguments) {
      source_.fail(name.place,
                   name.text + " takes " + (function->arguments == 1 ? "one value" : "two values") +
                       ", not " + std::to_string(arguments.size()),
                   "Part values with commas, and write decimals with a point.");
    }
    for (const std::size_t argument : arguments) expect(argument, function->takes);
    if (function->operation == kPercentile) {
      const Node& rank = nodes_[arguments[1]];
      if (rank.operation != kNumber || rank.number > 100)
        source_.fail(rank.place, "this is no percentage", "Give a plain number from 0 to 100.");
    }
    return add(function->operation, function->gives, name.place.begin, std::move(arguments));
  }

  const Text& source_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int nesting_ = 0;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<Node> parse(const Text& source, Type wanted) {
  return Parser(source).whole(wanted);
}

std::vector<Node> parse(const Text& source) {
  return Parser(source).whole(std::nullopt);
}

}  // namespace frazil::expression
