#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "formats/fixture.hpp"
#include "jobs/checkpoint_file.hpp"

namespace frazil {
namespace {

struct State {
  int iteration = 0;
  std::vector<std::vector<double>> spectra;
  Volume map;

  Checkpoints::Transfer transfer() {
    return [this](Archive& archive) { archive(iteration, spectra, map); };
  }
};

class Checkpoint : public FolderTest {
 protected:
  std::filesystem::path file() const { return folder() / "checkpoint.bin"; }

  State saved(int box) const {
    State state{7, {{1.5, 2.5}, {}, {3.5}}, Volume(Shape{box, box, box}, 3.54)};
    std::iota(state.map.data(), state.map.data() + state.map.size(), 0.0F);
    write_checkpoint(file(), identity, state.transfer());
    return state;
  }

  const Identity identity{{"--diameter", "180"}};
  State loaded;
};

TEST_F(Checkpoint, RestoresTheStateExactly) {
  const State state = saved(70);  // More than one piece of the stream.
  read_checkpoint(file(), identity, loaded.transfer());
  EXPECT_EQ(loaded.iteration, 7);
  EXPECT_EQ(loaded.spectra, state.spectra);
  EXPECT_EQ(loaded.map.pixel_size, 3.54);
  ASSERT_EQ(loaded.map.shape(), state.map.shape());
  EXPECT_TRUE(std::equal(state.map.data(), state.map.data() + state.map.size(), loaded.map.data()));
}

TEST_F(Checkpoint, OfAnotherRunIsRefusedByName) {
  saved(2);
  EXPECT_TRUE(fails_with("--diameter was 180 and is now 200",
                         [&] { read_checkpoint(file(), {{"--diameter", "200"}}, loaded.transfer()); }));
  EXPECT_EQ(loaded.iteration, 0);
}

TEST_F(Checkpoint, SizesBeyondItsLengthAreRefusedBeforeAllocating) {
  // What another layout would take for the length of a list, and for a map's shape.
  std::array<int, 6> words{1 << 30, 1 << 30, 16};
  write_checkpoint(file(), identity, [&](Archive& archive) { archive(words); });
  const auto list = [&](Archive& archive) { archive(loaded.spectra); };
  const auto map = [&](Archive& archive) { archive(loaded.map); };
  EXPECT_TRUE(fails_with("another build", [&] { read_checkpoint(file(), identity, list); }));
  EXPECT_TRUE(fails_with("another build", [&] { read_checkpoint(file(), identity, map); }));
}

TEST_F(Checkpoint, OfAnotherLayoutIsRefused) {
  saved(2);
  const auto less = [&](Archive& archive) { archive(loaded.iteration); };
  EXPECT_TRUE(fails_with("another build", [&] { read_checkpoint(file(), identity, less); }));
}

TEST_F(Checkpoint, DamageToAnyByteIsRefusedBeforeTheStateIsTouched) {
  saved(2);
  const std::string whole = InputFile(file()).head(4096);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x40;
    for (const std::string& damaged : {changed, whole.substr(0, i)}) {
      put("checkpoint.bin", damaged);
      ASSERT_TRUE(
          fails_with("checkpoint.bin", [&] { read_checkpoint(file(), identity, loaded.transfer()); }));
      ASSERT_EQ(loaded.iteration, 0) << "byte " << i;
    }
  }
}

}  // namespace
}  // namespace frazil
