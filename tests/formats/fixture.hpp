#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/error.hpp"
#include "formats/file.hpp"

namespace frazil {

/// Gives each test a folder of its own.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = std::filesystem::temp_directory_path() / "frazil-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path put(const std::string& name, std::string_view content) const {
    write_file(folder_ / name, content);
    return folder_ / name;
  }

 private:
  std::filesystem::path folder_;
};

/// Whether `step` throws an error of this kind that has a remedy and holds these words.
template <class Kind = InputError, class Step>
testing::AssertionResult fails_with(std::string_view words, Step step) {
  try {
    step();
  } catch (const Kind& error) {
    const bool says = std::string_view(error.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(says && !error.remedy().empty()) << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace frazil
