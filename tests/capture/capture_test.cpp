#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "capture/regions.hpp"
#include "patch/attribution.hpp"
#include "patch/comparison.hpp"
#include "support/text.hpp"
#include "tests/kernel/sample.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::_;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;

// A launch of a kernel with the parameters a, b, c..., of 8 bytes each or a Span.
class Launched {
 public:
  explicit Launched(const std::vector<TypeId>& parameters) {
    Instance& instance = kernel.instances[0];
    instance.slots.clear();
    kernel.parameters.clear();
    std::size_t offset = 0;
    for (const TypeId type : parameters) {
      kernel.parameters.push_back({std::string(1, static_cast<char>('a' + instance.slots.size()))});
      instance.slots.push_back({offset, type});
      offset += instance.types[type].size;
    }
  }

  void allocate(Address address, std::size_t size, const std::vector<Address>& words = {}, int global = -1) {
    workload.allocations.push_back({.address = address, .size = size, .global = global});
    contents_[address] = bytes_of(words);
    contents_[address].resize(size);
  }

  // Each allocation that is left, as "NAME OFFSET:TYPE*COUNT ...".
  std::vector<std::string> follow(const std::vector<Address>& arguments) {
    std::ranges::copy(bytes_of(arguments), std::back_inserter(workload.arguments));
    follow_types(kernel, workload, [&](const Allocation& each) {
      return Bytes(contents_.at(each.address).begin(), contents_.at(each.address).end());
    });
    std::vector<std::string> texts;
    for (const Allocation& allocation : workload.allocations) {
      std::string& text = texts.emplace_back(allocation.name);
      for (const auto& [offset, count, type] : allocation.regions) {
        text += fmt::format(" {}:{}*{}", offset, kernel.instances[0].types[type].spelling, count);
      }
    }
    return texts;
  }

  Kernel kernel = sample_kernel();
  Workload workload;

 private:
  static std::string bytes_of(const std::vector<Address>& words) {
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Address)};
  }

  std::map<Address, std::string> contents_;
};

TEST(FollowTypes, FindsInteriorAndAliasedPointersAndDropsTheRest) {
  Launched launch({floats_type, span_type, floats_type, floats_type});
  launch.allocate(0x1000, 64);
  launch.allocate(0x2000, 64);
  EXPECT_THAT(launch.follow({0x2008, 0x1000, 0x2008, 0, 0x2020}), ElementsAre("a 0:float*16"));
  EXPECT_THAT(launch.workload.pointers,
              ElementsAre(FieldsAre(0, 0, 8), FieldsAre(16, 0, 8), FieldsAre(32, 0, 32)));
  EXPECT_FALSE(launch.workload.needs_addresses);
}

TEST(FollowTypes, APointerPastTheEndMovesWithItsBuffer) {
  Launched launch({floats_type, floats_type});
  launch.allocate(0x1000, 64);
  EXPECT_THAT(launch.follow({0x1040, 0x1000}), ElementsAre("b 0:float*16"));
  EXPECT_THAT(launch.workload.pointers,
              testing::UnorderedElementsAre(FieldsAre(0, 0, 64), FieldsAre(8, 0, 0)));
}

TEST(FollowTypes, APoolHasARegionForEachTypeAndNoneForTwo) {
  Launched launch({floats_type, ints_type, floats_type, ints_type});
  launch.allocate(0x1000, 64);
  EXPECT_THAT(launch.follow({0x1000, 0x1010, 0x1030, 0x1030}), ElementsAre("a 0:float*4 16:int*8"));
}

TEST(FollowTypes, GoesThroughMemoryAndGlobals) {
  Launched launch({spans_type});
  launch.kernel.instances[0].globals = {{"table", table_type}, {"extra", floats_type}};
  launch.allocate(0x1000, 48, {4, 0x2000, 0x3000, 0x2004, 0, 0});
  launch.allocate(0x2000, 16);
  launch.allocate(0x3000, 16);
  launch.allocate(0x4000, 16, {}, 0);
  launch.allocate(0x5000, 8, {0x6000}, 1);
  launch.allocate(0x6000, 8);
  EXPECT_THAT(launch.follow({0x1000}), ElementsAre("a 0:Span*3", "a[].data 0:float*4", "table 0:float*4",
                                                   "extra 0:float **1", "extra[] 0:float*2"));
  EXPECT_TRUE(launch.workload.needs_addresses);
}

TEST(FollowTypes, EndsOnACycle) {
  Launched launch({spans_type});
  launch.kernel.instances[0].types[span_type].fields[1].type = spans_type;
  launch.allocate(0x1000, 16, {0, 0x2000});
  launch.allocate(0x2000, 16, {0, 0x1000});
  EXPECT_THAT(launch.follow({0x1000}), ElementsAre("a 0:Span*1", "a[].data 0:Span*1"));
}

Profile profile_of(const FileTexts& files) {
  const TempFolder folder;
  write_files(folder.path(), files);
  return read_profile(folder.path());
}

// One process's launches of one kernel, as ORDINAL*LAUNCHES, from their times in nanoseconds.
std::string picks_of(const std::vector<int>& times) {
  std::string text;
  for (std::size_t i = 0; i < times.size(); ++i) {
    text += fmt::format("{} {} {} k\n", i, 1000 * i, 1000 * i + times[i]);
  }
  std::vector<std::string> parts;
  for (const Pick& pick : pick_launches(profile_of({{"1.profile", text}}), 0)) {
    parts.push_back(fmt::format("{}*{:.2f}", pick.ordinal, pick.launches));
  }
  return join(parts, " ");
}

TEST(Profile, RanksKernelsOverAllProcessesAndKeepsNanoseconds) {
  const Profile profile = profile_of(
      {{"1.profile",
        "1 1700000000000000010 1700000000000000013 _Z1bi\n0 1700000000000000000 1700000000000000005 a\n"},
       {"2.profile", "0 1700000000000000005 1700000000000000009 _Z1bi\n1 10 20 _Z1"},
       {"notes.txt", "0 0 99 c\n"}});
  EXPECT_THAT(profile.entries, ElementsAre(FieldsAre("_Z1bi", "b(int)", DoubleNear(7e-9, 1e-15), false, 0),
                                           FieldsAre("a", "a", DoubleNear(5e-9, 1e-15), false, 0)));
  EXPECT_THAT(
      profile.processes,
      testing::Contains(ElementsAre(FieldsAre(1, 0, DoubleNear(5e-9, 1e-15), _, _),
                                    FieldsAre(0, DoubleNear(10e-9, 1e-15), DoubleNear(13e-9, 1e-15), _, _))));
  EXPECT_THAT([] { profile_of({{"trouble.txt", "CUPTI is taken"}}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("CUPTI is taken")));
}

TEST(Profile, PicksStandForAllTheTime) {
  EXPECT_EQ(picks_of({100}), "0*1.00");
  EXPECT_EQ(picks_of({102, 98, 100, 101, 99}), "2*5.00 0*0.00 4*0.00");
  EXPECT_EQ(picks_of({100, 200, 300, 400, 500}), "4*1.00 3*1.25 1*2.50 0*0.00");
}

TEST(Profile, ALaunchWithoutATimeStillCounts) {
  EXPECT_EQ(picks_of({0, 0}), "0*2.00 1*0.00");
  EXPECT_EQ(picks_of({100, -1000}), "0*1.00 1*0.00");
}

TEST(Profile, OtherShapesArePickedToCheckOn) {
  const auto picked = [](const std::vector<std::string>& shapes) {
    std::string text;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      text += fmt::format("{0} {0}00 {0}1{0} k {1}\n", i + 1, shapes[i]);
    }
    std::set<std::uint64_t> ordinals;
    for (const Pick& pick : pick_launches(profile_of({{"1.profile", text}}), 0)) {
      ordinals.insert(pick.ordinal);
    }
    return ordinals;
  };
  const std::string usual = "8 64x1x1 p";
  EXPECT_THAT(picked({usual, "9 64x1x1 p", usual, usual, usual}), ElementsAre(0, 2, 4));
  EXPECT_THAT(picked({usual, "8 8x8x1 p", usual, "1 64x1x1 p", usual}), ElementsAre(0, 1, 2, 3, 4));
}

TEST(Profile, TellsHowAKernelIsLaunched) {
  const Profile profile =
      profile_of({{"1.profile", "1 0 9 a 1 1x1x1 g\n2 0 8 b 1 1x1x1 c\n3 0 7 c 1 1x1x1 p\n"}});
  EXPECT_THAT(profile.entries, ElementsAre(FieldsAre("a", "a", testing::Gt(0), false, testing::Gt(0)),
                                           FieldsAre("b", "b", testing::Gt(0), true, 0),
                                           FieldsAre("c", "c", testing::Gt(0), false, 0)));
}

// Each letter is a launch that takes one second, and the next starts half a second later.
Workspace::Recording run_of(const std::string& launches, bool was_cut = false) {
  Profile profile{.processes = {{}}};
  for (const char* signature : {"ns::scale(int, float*, Span)", "void ns::scale_tuned::first<4>(int)",
                                "ns::scale_tuned::second()", "other::first(int)"}) {
    profile.entries.push_back({.signature = signature});
  }
  for (const char launch : launches) {
    const double start = 1.5 * static_cast<double>(profile.processes[0].size());
    const std::size_t entry = std::string_view("ofsx").find(launch);
    profile.processes[0].push_back({entry, start, start + 1});
    profile.entries[entry].seconds += 1;
  }
  return {.profile = profile, .was_cut = was_cut};
}

Winner two_steps() {
  const std::string plan =
      "#pragma kernhone launch first<4><<<1, 1>>>(n)\n#pragma kernhone launch second<<<1, 1>>>()\n"
      "template <int> __global__ void first(int) {}\n__global__ void second() {}";
  return {.kernel = sample_kernel(), .proposal = {.text = plan}};
}

KernelTimes compared(const Workspace::Recording& before, const Workspace::Recording& after) {
  return compare({&before}, {&after}, {two_steps()});
}

TEST(Attribution, OnlyAPlansOwnKernelsAreNewCode) {
  const auto new_launches = [](const std::string& launches) {
    const Workspace::Recording run = run_of(launches);
    return std::ranges::count_if(parts_of(run.profile, two_steps()), &Part::is_new);
  };
  EXPECT_EQ(new_launches("fsxfs"), 4);
  EXPECT_EQ(new_launches("oxo"), 0);
  EXPECT_EQ(new_launches("ssofs"), 4);
}

TEST(Attribution, APlanCountsFromItsFirstStartToItsLastEnd) {
  EXPECT_THAT(compared(run_of("oxo"), run_of("fsxfs")), FieldsAre(ElementsAre(2, 3), ElementsAre(5, 6), 1));
  EXPECT_THAT(compared(run_of("o"), run_of("ssofs")).after, ElementsAre(5.5, 5.5));
}

TEST(Attribution, ASplicedKernelRunsNewCodeUnderItsOldName) {
  const Winner splice{.kernel = sample_kernel(),
                      .proposal = {.text = "__device__ float twice(float v) { return v + v; }"}};
  const Workspace::Recording run = run_of("oox");
  EXPECT_THAT(parts_of(run.profile, splice),
              ElementsAre(FieldsAre(_, false, 0, true), FieldsAre(_, false, 0, true)));
}

TEST(Attribution, RunsThatWereEndedEarlyAreComparedOnTheSameLaunches) {
  EXPECT_THAT(compared(run_of("oxox", true), run_of("fsxfsxfsxfs")),
              FieldsAre(ElementsAre(2, 4), ElementsAre(5, 7), 1));
  EXPECT_THAT(compared(run_of("oxoxoxox"), run_of("fsfs", true)),
              FieldsAre(ElementsAre(2, 2), ElementsAre(5, 5), 0.25));
  const auto only_call = testing::DoubleNear(2 + 1e-5, 1e-9);
  EXPECT_THAT(compared(run_of("oxox"), run_of("fs", true)),
              FieldsAre(ElementsAre(1, 1), ElementsAre(only_call, only_call), 0.25));
}

}  // namespace
}  // namespace kernhone
