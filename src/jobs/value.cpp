#include "jobs/value.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace frazil {
namespace {

template <class... Format>
std::string real_text(double value, Format... format) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

}  // namespace

std::string Value::exact_text() const {
  if (const auto* flag = std::get_if<bool>(&value_)) return *flag ? "yes" : "no";
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value_)) {
    const bool is_whole = std::abs(*real) < 1e15 && *real == std::trunc(*real);
    return is_whole ? real_text(*real, std::chars_format::fixed) : real_text(*real);
  }
  return std::get<std::string>(value_);
}

std::string Value::rounded_text() const {
  const auto* real = std::get_if<double>(&value_);
  if (real == nullptr) return exact_text();
  if (std::abs(*real) >= 1000) return Value(std::round(*real)).exact_text();
  return real_text(*real, std::chars_format::general, 4);
}

bool Values::flag(std::string_view name) const {
  return has(name) && std::get<bool>(at(name));
}

int Values::integer(std::string_view name) const {
  return static_cast<int>(std::get<std::int64_t>(at(name)));
}

double Values::real(std::string_view name) const {
  const auto* integer = std::get_if<std::int64_t>(&at(name));
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(at(name));
}

const std::string& Values::text(std::string_view name) const {
  return std::get<std::string>(at(name));
}

std::vector<int> Values::integers(std::string_view name) const {
  std::vector<int> numbers;
  std::istringstream list(text(name));
  for (std::string item; std::getline(list, item, ',');) numbers.push_back(std::stoi(item));
  return numbers;
}

const Value::Variant& Values::at(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error("internal error: no value named " + std::string(name));
  return found->second.variant();
}

}  // namespace frazil
