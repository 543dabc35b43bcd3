#include "jobs/json_reader.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/format.hpp"

namespace frazil {

JsonExtent measure_json(std::string_view text) {
  JsonExtent extent;
  std::vector<std::size_t> open;  // the fields so far of each value that has not ended
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size() && extent.depth <= kDeepestJson; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (c == '[' || c == '{') {
      open.push_back(0);
      extent.depth = std::max(extent.depth, open.size());
    } else if (!open.empty() && (c == ']' || c == '}')) {
      open.pop_back();
    } else if (!open.empty() && c == ':') {
      ++extent.fields;
      extent.widest = std::max(extent.widest, ++open.back());
    }
  }
  return extent;
}

nlohmann::ordered_json parse_json(std::string_view text) {
  const JsonExtent extent = measure_json(text);
  if (extent.depth <= kDeepestJson && extent.widest <= kWidestJson)
    return nlohmann::ordered_json::parse(text);
  constexpr int kOtherError = 500;
  throw nlohmann::ordered_json::other_error::create(
      kOtherError,
      extent.depth > kDeepestJson ? formatted("it is nested more than {} deep", kDeepestJson)
                                  : formatted("an object has more than {} fields", kWidestJson),
      nullptr);
}

}  // namespace frazil
