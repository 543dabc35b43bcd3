// `fuzz_replay TARGET FILE...` runs a target without libFuzzer, and prints how many parsers took each file.
#include <iostream>
#include <vector>

#include "fuzz/target.hpp"
#include "host/system_files.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): whatever escapes is a finding, and should abort.
int main(int count, char** words) {
  const frazil::fuzz::Target& target = frazil::fuzz::find_target(count > 1 ? words[1] : "");
  frazil::fuzz::Sample sample;
  for (const char* file : std::span(words, count).subspan(2)) {
    sample.assign(frazil::file_text(file));
    target.run(sample);
    std::cout << sample.accepted() << ' ' << file << '\n';
  }
}
