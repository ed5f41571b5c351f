#include "mep/folder.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/kernel/sample.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

class MepFolder : public testing::Test {
 protected:
  MepFolder() {
    mep_.kernel.body.text = "{ /* caf\xE9 */ }";
    write_file(home_.path() / "ab", "bytes");
    write_mep(folder_, mep_);
  }

  std::string refusal() const {
    return refusal_of([&] { read_mep(folder_); });
  }

  TempFolder home_;
  const fs::path folder_ = home_.path() / "mep";
  Mep mep_{sample_kernel(),
           {{.arguments = Bytes(32),
             .pointers = {{8, 0, 0}},
             .allocations = {{.name = "x", .size = 64, .before = "ab", .regions = {{0, 16, float_type}}}}}},
           home_.path()};
};

TEST_F(MepFolder, KeepsEveryByteOfTheSourceAndItsDescription) {
  write_file(folder_ / "kernel.cu", replace_all(mep_.kernel.source, "\n", "\r\n"));
  const Mep read = read_mep(folder_);
  EXPECT_EQ(read.kernel.source, mep_.kernel.source);
  EXPECT_EQ(read.kernel.body.text, mep_.kernel.body.text);
  EXPECT_EQ(read_file(fs::path(read.snapshots) / "ab"), "bytes");
}

TEST_F(MepFolder, AnEditedKernelOrANewerFormatIsRefused) {
  write_file(folder_ / "kernel.cu", mep_.kernel.source + "int more;");
  EXPECT_THAT(refusal(), explains("kernel.cu: it has been edited"));
  write_file(folder_ / "mep.json", R"({"format": 3})");
  EXPECT_THAT(refusal(), explains("a newer kernhone"));
  write_file(folder_ / "mep.json", R"({"format": 1, "ker)");
  EXPECT_THAT(refusal(), explains("mep.json: it is damaged"));
}

TEST_F(MepFolder, NoIndexOffsetOrSizeLeadsOutOfBounds) {
  const Json whole = Json::parse(read_file(folder_ / "mep.json"));
  const std::string types = "/kernel/instances/0/types/";
  const std::string allocation = "/workloads/0/allocations/0/";
  for (const auto& [path, value] :
       std::map<std::string, Json>{{"/kernel/functions/1/extracted/end", 9999},
                                   {"/kernel/body/root/variable", 0},
                                   {"/kernel/instances", Json::array()},
                                   {"/kernel/instances/0/slots/0/type", 7},
                                   {"/kernel/instances/0/slots/2/offset", -8},
                                   {types + "0/kind", 99},
                                   {types + "1/size", 3},
                                   {types + "2/element", -2},
                                   {types + "3/fields/0/type", span_type},
                                   {types + "3/fields/1/offset", 12},
                                   {types + "6/count", 5},
                                   {"/workloads/0/instance", 1},
                                   {"/workloads/0/arguments", {1, 2}},
                                   {"/workloads/0/geometry/block/y", 0},
                                   {"/workloads/0/pointers/0/at", 25},
                                   {"/workloads/0/pointers/0/allocation", 1},
                                   {allocation + "global", 0},
                                   {allocation + "before", "../kernel.cu"},
                                   {allocation + "size", "64"},
                                   {allocation + "address", 8e31},
                                   {allocation + "regions/0/count", 1ULL << 62}}) {
    Json damaged = whole;
    damaged.at(Json::json_pointer(path)) = value;
    write_file(folder_ / "mep.json", damaged.dump());
    EXPECT_THAT(refusal(), explains("mep.json: it is damaged")) << path;
  }
}

}  // namespace
}  // namespace kernhone
