// Texts for tests, and the ways in which editors, spreadsheets and Windows save a text.
#pragma once

#include <map>
#include <string>

namespace frazil {

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

inline std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// By name. `text` is ASCII, and ends with a line feed.
inline std::map<std::string, std::string> savings_of(const std::string& text) {
  const std::string mark = "\xef\xbb\xbf", windows = replaced(text, "\n", "\r\n");
  std::string little = "\xff\xfe", big = "\xfe\xff";
  for (const char c : windows) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  return {{"CR LF", windows},
          {"CR", replaced(text, "\n", "\r")},
          {"CR LF, converted twice", replaced(text, "\n", "\r\r\n")},
          {"a byte-order mark", mark + windows},
          {"two byte-order marks", mark + mark + text},
          {"UTF-16", little},
          {"UTF-16, big-endian", big},
          {"Ctrl-Z at the end", windows + "\x1a"},
          {"no final newline", text.substr(0, text.size() - 1)},
          {"blank lines", "\n" + replaced(text, "\n", "\n\n")},
          {"trailing spaces", replaced(text, "\n", "  \n")},
          {"trailing tabs", replaced(text, "\n", "\t\t\n")}};
}

}  // namespace frazil
