#include "engine/toml_file.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <sstream>
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/table.hpp"
#include "formats/file.hpp"
#include "jobs/parameter.hpp"
#include "jobs/text.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

Value value_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  // A time limit such as 12:00:00 is easily written without its quotes.
  if (const auto* time = node.as_time())
    return formatted("{:02}:{:02}:{:02}", int{time->get().hour}, int{time->get().minute},
                     int{time->get().second});
  return "a date";
}

TomlNode converted(const toml::node& node, const std::string& file, const std::string& key) {
  constexpr std::size_t kLongestKey = 255;  // Each item of an array holds a copy.
  TomlNode result{.file = file, .key = key.substr(0, kLongestKey), .line = static_cast<int>(node.source().begin.line)};
  if (key.size() > kLongestKey) result.refuse("goes on for more than 255 characters", "Shorten it.");
  if (const auto* table = node.as_table()) {
    for (const auto& [name, child] : *table)
      result.children.push_back(converted(child, file, std::string(name)));
    std::ranges::stable_sort(result.children, {}, &TomlNode::line);
  } else if (const auto* array = node.as_array()) {
    result.kind = TomlNode::Kind::kArray;
    for (const toml::node& child : *array) result.children.push_back(converted(child, file, key));
  } else {
    result.kind = TomlNode::Kind::kValue;
    result.value = value_of(node);
  }
  return result;
}

/// The last character of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const bool is_long = text.substr(start, 3) == std::string(3, quote);
  const std::string mark(is_long ? 3 : 1, quote);
  std::size_t at = start + mark.size();
  while (at < text.size() && !text.substr(at).starts_with(mark)) at += quote == '"' && text[at] == '\\' ? 2 : 1;
  // A long string may end with quotes of its own.
  return is_long ? std::min(text.find_first_not_of(quote, at), text.size()) - 1 : at;
}

/// toml++ walks and frees its tables by recursion, and a dotted key may nest any number of them.
void check_nesting(const std::filesystem::path& file, std::string_view text) {
  constexpr int kDeepest = 16;
  int brackets = 0, dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at = end_of_string(text, at);
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    brackets += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
    dots = c == '=' || c == ',' || c == '\n' ? 0 : dots + int{c == '.'};
    if (std::max(brackets, dots) <= kDeepest) continue;
    throw InputError(file, formatted("line {} is nested more than {} deep", std::ranges::count(text.substr(0, at), '\n') + 1, kDeepest),
                     "Correct it, and put text in straight quotes.");
  }
}

}  // namespace

void TomlNode::refuse(const std::string& cause, const std::string& remedy) const {
  throw InputError(file, key.empty() ? cause : formatted("line {}: `{}` {}", line, key, cause), remedy);
}

const std::vector<TomlNode>& TomlNode::entries() const {
  if (kind != Kind::kTable)
    refuse("is no table", "Write it as a heading in square brackets, with its keys below.");
  return children;
}

const TomlNode* TomlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &TomlNode::key);
  return found == children.end() ? nullptr : &*found;
}

const TomlNode& TomlNode::at(std::string_view name) const {
  const TomlNode* found = find(name);
  if (found == nullptr) refuse(formatted("lacks `{}`", name), "Add it.");
  return *found;
}

void TomlNode::allow_only(std::span<const std::string> keys) const {
  for (const TomlNode& entry : entries()) {
    if (std::ranges::count(keys, entry.key) == 0)
      entry.refuse("means nothing here",
                   spelling_hint(entry.key, keys) + "Known are: " + join(keys, ", ") + ".");
  }
}

std::string TomlNode::text() const {
  if (kind != Kind::kValue) refuse("is not a single value", "Give it one, without brackets.");
  std::string text = value.exact_text();
  if (text.find('\0') != std::string::npos) refuse("holds a null character", "Remove that.");
  return text;
}

std::vector<std::string> TomlNode::texts() const {
  if (kind != Kind::kArray) return {text()};
  std::vector<std::string> all(children.size());
  std::ranges::transform(children, all.begin(), &TomlNode::text);
  return all;
}

double TomlNode::number(double least, double most) const {
  const double found = parse_number(text()).value_or(NAN);
  if (found >= least && found <= most) return found;
  refuse("is " + text(), formatted("Give a number from {:g} to {:g}, without a unit.", least, most));
}

int TomlNode::integer(int least, int most) const {
  const double found = number(least, most);
  if (found != std::round(found)) refuse("is " + text(), "Give a whole number.");
  return static_cast<int>(found);
}

TomlNode read_toml(const std::filesystem::path& file) {
  constexpr std::size_t kLargest = std::size_t{16} << 20U;
  const std::string text = read_text(file, kLargest);
  check_nesting(file, text);
  try {
    return converted(toml::parse(text), file, "");
  } catch (const toml::parse_error& error) {
    throw InputError(file, formatted("line {}: {}", error.source().begin.line, error.description()),
                     "Correct it. It must be TOML in UTF-8, with text in straight quotes.");
  }
}

void check_format_version(const TomlNode& version) {
  if (version.text() != "1")
    version.refuse("is " + version.text() + ", from a newer Frazil", "Upgrade Frazil.");
}

std::string toml_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const auto byte = static_cast<std::uint8_t>(c);
    quoted += std::iscntrl(byte) != 0 ? formatted("\\u{:04X}", int{byte}) : std::string(1, c);
  }
  return quoted + '"';
}

}  // namespace frazil
