// JSON from files and other programs. The library copies nested values by recursion, and compares each field
// of an object with all before it, so text must be measured before it is parsed.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace frazil {

inline constexpr std::size_t kDeepestJson = 64, kWidestJson = 50'000;

struct JsonExtent {
  std::size_t depth = 0;   ///< The measuring ends once this passes kDeepestJson.
  std::size_t fields = 0;  ///< in all
  std::size_t widest = 0;  ///< the most fields in one object
};

JsonExtent measure_json(std::string_view text);

/// Throws the library's exception if the text is malformed, or beyond those limits.
nlohmann::ordered_json parse_json(std::string_view text);

}  // namespace frazil
