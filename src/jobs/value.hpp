#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace frazil {

/// A parameter's value, or a result.
class Value {
 public:
  using Variant = std::variant<bool, std::int64_t, double, std::string>;

  Value() = default;
  Value(bool value) : value_(value) {}
  Value(std::integral auto value) : value_(static_cast<std::int64_t>(value)) {}
  Value(std::floating_point auto value) : value_(static_cast<double>(value)) {}
  Value(std::string value) : value_(std::move(value)) {}
  Value(const char* value) : value_(std::string(value)) {}

  const Variant& variant() const { return value_; }
  /// As a person would type it, and exactly: "yes", "12", "3.54", "C1".
  std::string exact_text() const;
  /// The same, but with real numbers rounded for reading.
  std::string rounded_text() const;

  bool operator==(const Value&) const = default;

 private:
  Variant value_;
};

/// Values by name. Asking for one that is absent, or of another type, is a bug in the caller.
class Values {
 public:
  using Map = std::map<std::string, Value, std::less<>>;

  /// False for a parameter that has no default and was not given.
  bool has(std::string_view name) const { return values_.contains(name); }
  /// False if absent, as from the record of a release that did not have it.
  bool flag(std::string_view name) const;
  int integer(std::string_view name) const;
  double real(std::string_view name) const;
  double real_or(std::string_view name, double otherwise) const { return has(name) ? real(name) : otherwise; }
  const std::string& text(std::string_view name) const;
  /// The value of a list parameter, such as 1,4,7.
  std::vector<int> integers(std::string_view name) const;

  void set(const std::string& name, Value value) { values_[name] = std::move(value); }
  const Map& all() const { return values_; }

 private:
  const Value::Variant& at(std::string_view name) const;

  Map values_;
};

}  // namespace frazil
