#include "agent/prospects.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string leaving(const Prospect& prospect, int rounds = 3, bool chose = false) {
  return reason_to_leave(prospect, rounds, chose).value_or("stays");
}

TEST(Prospect, TheStakeIsTheShareTimesTheHeadroom) {
  EXPECT_DOUBLE_EQ((Prospect{.share = 0.5, .nearness = 0.2}.stake()), 0.4);
  EXPECT_DOUBLE_EQ((Prospect{.share = 0.5, .nearness = 1.1}.stake()), 0);
  EXPECT_GT((Prospect{.share = 0.3, .nearness = 0.1}.stake()),
            (Prospect{.share = 0.7, .nearness = 0.8}.stake()));
}

TEST(Prospect, ServingTheGreatestClaimSharesRoundsOutByStake) {
  std::array prospects = {Prospect{.share = 0.75, .nearness = 0.5}, Prospect{.share = 0.25, .nearness = 0.5}};
  for (int round = 0; round < 12; ++round) {
    std::ranges::max_element(prospects, {}, &Prospect::claim)->best.push_back(1);
  }
  EXPECT_EQ(prospects[0].best.size() - 1, 9U);
}

TEST(Prospect, AKernelIsLeftNearItsRooflineUnlessItHasLeftThatBehind) {
  EXPECT_EQ(leaving({.share = 1, .nearness = 0.8}), "stays");
  EXPECT_THAT(leaving({.share = 1, .nearness = 0.9}, 3, true), HasSubstr("90% of its roofline"));
  EXPECT_EQ(leaving({.share = 1, .nearness = 4}), "stays");
  EXPECT_EQ(leaving({.share = 1, .nearness = 0}), "stays");
}

TEST(Prospect, AKernelIsLeftOnceItStopsImproving) {
  EXPECT_EQ(leaving({.share = 1, .best = {2, 3, 3}}), "stays");
  EXPECT_THAT(leaving({.share = 1, .best = {2, 3, 3.01, 3.02}}), HasSubstr("2 rounds"));
  EXPECT_EQ(leaving({.share = 1, .best = {3, 3.04, 3.08}}), "stays");
  EXPECT_EQ(leaving({.share = 1, .best = {3, 3, 3, 3}}, 12), "stays");
}

TEST(Prospect, ASmallKernelIsLeftUnlessTheUserChoseIt) {
  EXPECT_THAT(leaving({.share = 0.03, .nearness = 0.7}), HasSubstr("under 1%"));
  EXPECT_EQ(leaving({.share = 0.03, .nearness = 0.7}, 3, true), "stays");
}

TEST(DiverseBest, SkipsTheAlikeAndTheFarBehind) {
  const std::string tiles = "tile[y][x] = a[row * n + x]; __syncthreads(); sum += tile[y][k] * b[k];";
  const std::string same_tiles = tiles + " // Faster.\nreturn;";
  const std::array contenders = {Contender{9, same_tiles}, Contender{2, "atomicAdd(out, a[i]);"},
                                 Contender{10, tiles},
                                 Contender{7, "sum += __shfl_down_sync(mask, sum, 16);"}};
  EXPECT_THAT(diverse_best(contenders), ElementsAre(2, 3));
  EXPECT_THAT(diverse_best({}), IsEmpty());
}

}  // namespace
}  // namespace kernhone
