// libFuzzer's entry. FRAZIL_FUZZ_TARGET names the target.
#include <cstdint>
#include <ctime>

#include "core/error.hpp"
#include "fuzz/target.hpp"
#include "host/system_files.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it so.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // libFuzzer's own limit is on the wall's clock, so it must be lax enough for a busy machine.
  constexpr std::clock_t kMostTime = 5 * CLOCKS_PER_SEC;
  static const frazil::fuzz::Target& target =
      frazil::fuzz::find_target(frazil::variable("FRAZIL_FUZZ_TARGET"));
  static frazil::fuzz::Sample sample;
  sample.assign({data, data + size});
  // zstd and xz may reserve a window of 2 GB, which only the target for compressed streams allows.
  const bool has_window = sample.has("\x28\xb5\x2f\xfd") || sample.has("7zXZ");
  if (has_window && target.name != "mrc") return -1;
  const std::clock_t start = std::clock();
  target.run(sample);
  frazil::require(std::clock() - start < kMostTime, "an answer within 5 s of CPU time");
  return 0;
}
