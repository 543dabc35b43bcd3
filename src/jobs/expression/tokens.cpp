#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/table.hpp"
#include "jobs/expression/syntax.hpp"

namespace frazil::expression {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

/// Each as it may be typed or pasted, and its usual spelling; the longer come first.
constexpr auto kSymbols = std::to_array<Spelling>(
    {{"<=", "<="}, {">=", ">="}, {"==", "=="}, {"!=", "!="}, {"<>", "!="}, {"&&", "and"},
     {"||", "or"}, {"**", "^"},  {"≤", "<="},  {"≥", ">="},  {"≠", "!="},  {"−", "-"},
     {"×", "*"},   {"<", "<"},   {">", ">"},   {"=", "=="},  {"&", "and"}, {"|", "or"},
     {"!", "not"}, {"+", "+"},   {"-", "-"},   {"*", "*"},   {"/", "/"},   {"%", "%"},
     {"^", "^"},   {"(", "("},   {")", ")"},   {"[", "["},   {"]", "]"},   {",", ","}});

/// Opening and closing.
constexpr auto kQuotes =
    std::to_array<Spelling>({{"'", "'"}, {"\"", "\""}, {"`", "`"}, {"‘", "’"}, {"“", "”"}});
constexpr auto kBlanks = std::to_array<std::string_view>({" ", "\t", "\n", "\r", "\u00a0"});
constexpr auto kKeywords = std::to_array<std::string_view>({"and", "or", "not", "in"});

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_name_part(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool continues_character(char c) {
  return (static_cast<unsigned char>(c) & 0xc0U) == 0x80U;
}

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

Token read_number(const Text& source, std::size_t begin) {
  const std::string& text = source.text;
  std::size_t end = begin;
  const auto is_exponent_sign = [&] {
    return (text[end] == '-' || text[end] == '+') && (text[end - 1] == 'e' || text[end - 1] == 'E');
  };
  while (end < text.size() && (is_name_part(text[end]) || text[end] == '.' || is_exponent_sign())) ++end;
  Token token{Token::Kind::kNumber, text.substr(begin, end - begin), {begin, end}};
  if (!parse_number(token.text)) {
    source.fail(token.place, "'" + token.text + "' is not a number",
                "Write a number without its unit, and put text in quotes.");
  }
  return token;
}

Token read_name(const Text& source, std::size_t begin) {
  std::size_t end = begin;
  while (end < source.text.size() && is_name_part(source.text[end])) ++end;
  const std::string name = source.text.substr(begin, end - begin), lower = lower_case(name);
  if (std::ranges::count(kKeywords, lower) > 0) return {Token::Kind::kSymbol, lower, {begin, end}};
  return {Token::Kind::kName, name, {begin, end}};
}

Token read_quoted(const Text& source, std::size_t begin, Spelling quotes) {
  const std::size_t start = begin + quotes.first.size(), stop = source.text.find(quotes.second, start);
  if (stop == std::string::npos) {
    source.fail({begin, source.text.size()}, "this quote is never closed",
                "Close it with " + std::string(quotes.second) + ".");
  }
  return {quotes.first == "`" ? Token::Kind::kName : Token::Kind::kText,
          source.text.substr(start, stop - start),
          {begin, stop + quotes.second.size()}};
}

Token read_token(const Text& source, std::size_t begin) {
  const std::string_view rest = std::string_view(source.text).substr(begin);
  if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])))
    return read_number(source, begin);
  if (is_name_part(rest[0])) return read_name(source, begin);
  for (const Spelling& quotes : kQuotes) {
    if (rest.starts_with(quotes.first)) return read_quoted(source, begin, quotes);
  }
  for (const auto& [typed, usual] : kSymbols) {
    if (rest.starts_with(typed))
      return {Token::Kind::kSymbol, std::string(usual), {begin, begin + typed.size()}};
  }
  std::size_t size = 1;
  while (size < rest.size() && continues_character(rest[size])) ++size;
  source.fail({begin, begin + size}, "'" + std::string(rest.substr(0, size)) + "' has no meaning here",
              "Put text in quotes, and an unusual column name in backquotes.");
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

void Text::fail(Place place, const std::string& cause, const std::string& remedy) const {
  constexpr std::size_t kContext = 60;  // bytes shown on either side
  std::size_t first = place.begin - std::min(place.begin, kContext);
  std::size_t last = std::min(text.size(), place.begin + kContext);
  while (first > 0 && continues_character(text[first])) --first;
  while (last < text.size() && continues_character(text[last])) ++last;
  std::string shown = text.substr(first, last - first);
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  const auto width = [&](std::size_t from, std::size_t to) {
    return count_characters(std::string_view(text).substr(from, to - from));
  };
  const std::string marks =
      std::string(width(first, place.begin), ' ') +
      std::string(std::max<std::size_t>(1, width(place.begin, std::min(place.end, last))), '^');
  throw InputError(flag, "at character " + std::to_string(width(0, place.begin) + 1) + ", " + cause,
                   remedy + "\n    " + shown + "\n    " + marks);
}

std::vector<Token> split_tokens(const Text& source) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < source.text.size();) {
    const std::string_view rest = std::string_view(source.text).substr(at);
    const auto* blank =
        std::ranges::find_if(kBlanks, [&](std::string_view one) { return rest.starts_with(one); });
    if (blank != kBlanks.end()) {
      at += blank->size();
    } else {
      at = tokens.emplace_back(read_token(source, at)).place.end;
    }
  }
  tokens.push_back({.place = {source.text.size(), source.text.size()}});
  return tokens;
}

}  // namespace frazil::expression
