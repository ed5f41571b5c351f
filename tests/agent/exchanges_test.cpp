#include "agent/exchanges.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;

class Asking : public testing::Test {
 protected:
  Asking() { Record::create(folder.path(), {}); }

  // The model notes each call and then runs `line`. A prompt is 100 tokens, and `cat` gives as many back.
  Settings with_model(const std::string& line) const {
    return {.model = "command:cd " + shell_word(folder.path().string()) + "; echo >> calls; " + line};
  }

  std::size_t calls() const { return read_file(folder.path() / "calls").size(); }

  static std::size_t answered(Exchanges& exchanges, int count) {
    std::vector<Request> requests;
    for (int i = 0; i < count; ++i) {
      requests.push_back({std::to_string(i), "", std::string(400, 'x')});
    }
    return std::ranges::count_if(exchanges.ask_all(requests), &Reply::usable);
  }

  TempFolder folder;
};

TEST_F(Asking, RequestsAreUnderWayTogether) {
  Exchanges exchanges(folder.path(), with_model("until [ $(wc -l < calls) = 4 ]; do sleep 0.01; done; cat"));
  EXPECT_EQ(answered(exchanges, 4), 4U);
}

TEST_F(Asking, TheLimitOnTokensHoldsAcrossResumesAndNoReplyIsPaidForTwice) {
  Settings settings = with_model("cat");
  settings.max_tokens = 600;
  for (int resume = 0; resume < 2; ++resume) {
    Exchanges exchanges(folder.path(), settings);
    EXPECT_EQ(answered(exchanges, 8), 3U);
    EXPECT_EQ(exchanges.usage().tokens(), 600);
    EXPECT_TRUE(exchanges.usage().estimated);
    EXPECT_THAT(exchanges.usage().stopped, HasSubstr("--max-tokens"));
  }
  settings.max_tokens = 0;
  Exchanges exchanges(folder.path(), settings);
  EXPECT_EQ(answered(exchanges, 8), 8U);
  EXPECT_EQ(calls(), 8U);
}

TEST_F(Asking, TheLimitOnCostNeedsPrices) {
  Settings settings = with_model("cat");
  settings.max_cost = 0.75;
  EXPECT_THROW(model_of(settings), InputError);
  settings.prices = {1000, 3000};
  Exchanges exchanges(folder.path(), settings);
  EXPECT_EQ(answered(exchanges, 8), 2U);
  EXPECT_DOUBLE_EQ(exchanges.usage().cost, 0.8);
}

TEST_F(Asking, AModelThatKeepsFailingIsGivenUpAndAskedAgainOnResume) {
  Settings settings = with_model("test -e up && cat");
  settings.requests = 1;
  {
    Exchanges exchanges(folder.path(), settings);
    EXPECT_EQ(answered(exchanges, 9), 0U);
    EXPECT_EQ(calls(), 5U);
    EXPECT_TRUE(exchanges.usage().incomplete);
  }
  write_file(folder.path() / "up", "");
  Exchanges exchanges(folder.path(), settings);
  EXPECT_EQ(answered(exchanges, 9), 9U);
  EXPECT_FALSE(exchanges.usage().incomplete);
}

TEST_F(Asking, ClosingEndsARequestThatIsUnderWay) {
  Exchanges exchanges(folder.path(), with_model("sleep 1000"));
  exchanges.ask({"slow", "", "prompt"});
  exchanges.close("time is up");
  EXPECT_FALSE(exchanges.take(60).at(0).usable());
  EXPECT_EQ(exchanges.usage().stopped, "time is up");
  EXPECT_TRUE(exchanges.usage().incomplete);
}

}  // namespace
}  // namespace kernhone
