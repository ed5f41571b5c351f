#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Job, ASecondDeviceAddsItsCodeToTheFirsts) {
  has_project(example_files());
  lacks_toolkit();
  types("kernhone optimize -k radiate --configurations 1 --target-gpu a100");
  EXPECT_THAT(file("kernhone-run/patches/0001-radiate.patch"), Not(HasSubstr("ComputeCapability")));
  EXPECT_THAT(refused("kernhone resume --add-device"), HasSubstr("the run is for sm_80 already"));

  EXPECT_THAT(types("kernhone resume --add-device --target-gpu h100").output,
              HasSubstr("on emulator, estimating for a100"));
  const Json kernel = result().at("kernels").at(0);
  EXPECT_GT(kernel.at("speedup"), 1);
  EXPECT_GT(kernel.at("elsewhere").at(0).at("speedup"), 1);
  const std::string patch = file("kernhone-run/patches/0001-radiate.patch");
  for (const char* text :
       {"Minor)) == 90", "Minor)) == 80", "radiate_sm_80_tuned::launch(grid", "For sm_80: "}) {
    EXPECT_THAT(patch, HasSubstr(text));
  }
  types("kernhone report --only radiate");
  EXPECT_EQ(file("kernhone-run/patches/0001-radiate.patch"), patch);

  // Going back to one of them replaces what was found there, and keeps the other.
  types("kernhone resume --add-device --target-gpu a100");
  EXPECT_EQ(result().at("kernels").at(0).at("elsewhere").size(), 1U);
  EXPECT_THAT(file("kernhone-run/patches/0001-radiate.patch"), HasSubstr("radiate_sm_90_tuned::launch(grid"));
}

TEST_F(Job, OnlyAFinishedRunTakesASecondDevice) {
  has_project(example_files());
  lacks_toolkit();
  types("kernhone optimize -k radiate --configurations 1 --model folder", 75);
  EXPECT_THAT(refused("kernhone resume --add-device --target-gpu a100"), HasSubstr("has not finished"));
}

}  // namespace
}  // namespace kernhone
