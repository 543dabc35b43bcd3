#include "jobs/parameter.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <limits>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

template <class Number>
Number parse_number(const Parameter& parameter, std::string_view text) {
  const std::string flag = "--" + parameter.name, range = with_unit(range_text(parameter), parameter.unit);
  const std::string noun = std::is_integral_v<Number> ? "whole number" : "number";
  const std::string remedy = "Give a " + noun + (range_text(parameter).empty() ? "." : ": " + range + ".");
  const std::string_view digits = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size() ||
      !std::isfinite(number)) {
    throw InputError(flag, "'" + std::string(text) + "' is not a " + noun, remedy);
  }
  // Values::integer() gives an int, unless the declaration allows more.
  const double most = std::is_integral_v<Number> ? std::numeric_limits<int>::max() : HUGE_VAL;
  const auto real = static_cast<double>(number);
  if (error != std::errc() || real < parameter.minimum.value_or(-most) ||
      real > parameter.maximum.value_or(most)) {
    throw InputError(flag, std::string(text) + " is out of range", remedy);
  }
  return number;
}

std::string parse_list(const Parameter& parameter, std::string_view text) {
  std::vector<std::string> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    numbers.push_back(std::to_string(parse_number<std::int64_t>(parameter, text.substr(start, end - start))));
    start = end + 1;
  }
  return join(numbers, ",");
}

Value convert(const Parameter& parameter, const std::string& text) {
  if (parameter.type == ParameterType::kInteger) return parse_number<std::int64_t>(parameter, text);
  if (parameter.type == ParameterType::kReal) return parse_number<double>(parameter, text);
  if (parameter.type == ParameterType::kIntegers) return parse_list(parameter, text);
  if (parameter.type == ParameterType::kText) return text;
  if (text == "yes" || text == "true") return true;
  if (text == "no" || text == "false") return false;
  throw InputError("--" + parameter.name, "'" + text + "' is neither yes nor no", "Give the flag alone.");
}

/// Counts insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(std::uint8_t(a[i - 1])) == std::tolower(std::uint8_t(b[j - 1]));
  };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before = std::exchange(last, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

Value parse_value(const Parameter& parameter, const std::string& text) {
  if (!parameter.choices.empty() && std::ranges::count(parameter.choices, text) == 0) {
    throw InputError(
        "--" + parameter.name, "'" + text + "' is not one of its choices",
        spelling_hint(text, parameter.choices) + "Give one of: " + join(parameter.choices, ", ") + ".");
  }
  Value value = convert(parameter, text);
  if (parameter.check) parameter.check(text);
  return value;
}

Values parse_values(std::span<const Parameter> parameters, const std::map<std::string, std::string>& given) {
  Values values;
  for (const Parameter& parameter : parameters) {
    if (const auto found = given.find(parameter.name); found != given.end()) {
      values.set(parameter.name, parse_value(parameter, found->second));
    } else if (parameter.required) {
      throw InputError("--" + parameter.name, "is required", "Add it. " + parameter.help);
    } else if (!parameter.default_value.empty()) {
      values.set(parameter.name, parse_value(parameter, parameter.default_value));
    } else if (parameter.type == ParameterType::kFlag) {
      values.set(parameter.name, false);
    }
  }
  return values;
}

void check_folder(const std::string& flag, const std::string& text) {
  std::error_code error;
  if (!std::filesystem::is_directory(text, error))
    throw InputError(text, "is no folder (given for " + flag + ")", "Check the path.");
}

std::string placeholder(const Parameter& parameter) {
  if (!parameter.choices.empty()) return join(parameter.choices, "|");
  if (parameter.type == ParameterType::kInteger) return "N";
  if (parameter.type == ParameterType::kIntegers) return "N,N,...";
  if (parameter.type == ParameterType::kReal) return "NUMBER";
  return parameter.type == ParameterType::kText ? "TEXT" : "";
}

std::string range_text(const Parameter& parameter) {
  const auto text = [](double limit) { return Value(limit).exact_text(); };
  if (parameter.minimum && parameter.maximum)
    return text(*parameter.minimum) + " to " + text(*parameter.maximum);
  if (parameter.minimum) return "at least " + text(*parameter.minimum);
  return parameter.maximum ? "at most " + text(*parameter.maximum) : "";
}

std::string default_text(const Parameter& parameter) {
  if (parameter.required) return "required";
  return parameter.default_value.empty() ? parameter.automatic : parameter.default_value;
}

std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> candidates) {
  std::optional<std::string> nearest;
  std::size_t least = std::min<std::size_t>(word.size() / 3, 3) + 1;
  for (const std::string& candidate : candidates) {
    const bool is_shortened = std::min(word.size(), candidate.size()) >= 3 &&
                              (candidate.starts_with(word) || word.starts_with(candidate));
    const std::size_t distance = std::min(edit_distance(word, candidate), is_shortened ? 1 : least);
    if (distance >= least) continue;
    least = distance;
    nearest = candidate;
  }
  return nearest;
}

std::string spelling_hint(std::string_view word, std::span<const std::string> candidates,
                          std::string_view prefix) {
  const std::optional<std::string> nearest = nearest_word(word, candidates);
  return nearest ? "Did you mean " + std::string(prefix) + *nearest + "? " : "";
}

}  // namespace frazil
