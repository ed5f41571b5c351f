#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/sums.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

struct Slip {
  // It has one `@`, for which the first reply has `wrong` and the second `right`.
  std::string reply;
  std::string wrong;
  std::string right;
  std::string outcome;
  testing::Matcher<std::string> diagnosis;
};

class Repair : public Job {
 protected:
  // Leaves the prompts of one round waiting.
  void asks(std::size_t candidates, const std::string& options = "") {
    lacks_toolkit();
    has_project({{"sum.cu", sums::program()}});
    types(fmt::format("kernhone optimize --model folder --rounds 1 --configurations 2 --candidates {} {}",
                      candidates, options),
          75);
  }

  // The rest of the prompt holds the variant and the rules, and so most words that a test could look for.
  std::string diagnosis(const std::string& id) const {
    const std::string text = prompt(id);
    return text.substr(text.find("## What went wrong"));
  }

  void mends(const std::vector<Slip>& slips) {
    asks(slips.size());
    const auto id = [](std::size_t i) { return fmt::format("total.r1.c{}", i + 1); };
    Words expected;
    for (std::size_t i = 0; i < slips.size(); ++i) {
      replies(id(i), replace_all(slips[i].reply, "@", slips[i].wrong));
      replies(id(i) + ".fix1", replace_all(slips[i].reply, "@", slips[i].right));
      expected.insert(expected.end(), {id(i) + ": " + slips[i].outcome, id(i) + ".fix1: passed"});
    }
    types("kernhone resume");
    EXPECT_THAT(outcomes(), UnorderedElementsAreArray(expected));
    for (std::size_t i = 0; i < slips.size(); ++i) {
      EXPECT_THAT(diagnosis(id(i) + ".fix1"), slips[i].diagnosis);
      EXPECT_THAT(prompt(id(i) + ".fix1"), HasSubstr(sums::kernel(512)));
    }
    EXPECT_EQ(result().at("model").at("calls"), 2 * slips.size());
    EXPECT_EQ(result().at("kernels").at(0).at("origin"), "model");
  }
};

// With `body` from its third line on.
std::string kernel(const std::string& body, const std::string& name = "total") {
  return "__global__ void " + name +
         "(int n, const unsigned* seed_of, unsigned* out) {\n"
         "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  " +
         body + "\n}\n";
}

const std::string closed_form = "if (i < n) out[i] = 130816 + seed_of[i];";

std::string planned(const std::string& directives) {
  return replace_all(directives, "#", "#pragma kernhone ") + kernel(closed_form, "total_at_once");
}

TEST_F(Repair, EachKindOfFailureGetsItsDiagnosisAndTheMendedReplyIsAccepted) {
  mends({
      {"@", "I would use the closed form.", sums::reply(kernel(closed_form)), "malformed",
       HasSubstr("the reply has no fenced code block")},
      {sums::reply("#pragma kernhone @ UNUSED = 1\n" + kernel(closed_form)), "tuen", "tune", "malformed",
       AllOf(HasSubstr("`#pragma kernhone tuen`"), HasSubstr("   1 | #pragma kernhone tuen UNUSED = 1\n"))},
      {sums::reply(kernel("@\n  " + closed_form)), "static unsigned calls; ++calls;", "", "broken rule",
       AllOf(ContainsRegex("variant.cu:3.*`calls`"), HasSubstr("   3 |   static unsigned calls;"))},
      {sums::reply(kernel("n == 7;\n  if (i < n) out[i] = 130816 + @[i];")), "nonesuch", "seed_of",
       "compile error",
       AllOf(ContainsRegex("variant.cu:4.*error.*nonesuch"),
             HasSubstr("   4 |   if (i < n) out[i] = 130816 + nones"), Not(HasSubstr("warning")),
             Not(HasSubstr("n == 7")))},
      {sums::reply(planned("#when grid.x * block.x >= n\n"
                           "#launch total_at_once<<<ceil_div(n, 64), @>>>(n, seed_of, out)\n")),
       "2048", "64", "bad launch",
       AllOf(ContainsRegex("2048.*1024"), HasSubstr("   2 | #pragma kernhone launch total_at_once<<<"),
             Not(HasSubstr("   1 | ")))},
      {sums::reply(kernel("if (i < n)\n    out[i] = 130816 + seed_of[i@];")), " + 1", "", "fault",
       AllOf(HasSubstr("variant.cu:4: thread (63,0,0) of block (1,0,0) reads"), HasSubstr("`seed_of`"),
             HasSubstr("   4 |     out[i] = 130816 + seed_of[i + 1];\n"))},
      {sums::reply(kernel("for (; i < n; @) ((volatile unsigned*)out)[i] = 130816 + seed_of[i];")), "i += 0",
       "i = n", "hang", HasSubstr("did not end within")},
      {sums::reply(kernel("if (i < n) out[i] = 130816 + seed_of[i] + @;")), "(i % 8 == 3) * 5", "0",
       "wrong result",
       AllOf(ContainsRegex("`out.3.` is [0-9]+, and the original gives [0-9]+"),
             HasSubstr(
                 "16 of its 128 values differ, from index 3 to 123, in runs of 1 that start 8 apart; each "
                 "is off by 5"))},
      {sums::reply(planned("#when grid.x * block.x >= n && n > @\n"
                           "#launch total_at_once<<<grid, block>>>(n, seed_of, out)\n")),
       "100000", "0", "never ran",
       AllOf(ContainsRegex("its guard `.*n > 100000.*` is false"), HasSubstr("   1 | #pragma kernhone when"),
             Not(HasSubstr("   2 | ")))},
  });
  EXPECT_THAT(types("kernhone patterns").output,
              AllOf(HasSubstr("wrong result"), Not(HasSubstr("malformed"))));
}

TEST_F(Repair, WhatOnlyALeadersChecksFindGoesBackToo) {
  mends({
      {sums::reply(kernel("__shared__ unsigned sum;\n  if (threadIdx.x == 0) sum = 130815 + (n > 0);\n  @\n"
                          "  if (i < n) out[i] = sum + seed_of[i];")),
       "", "__syncthreads();", "unclean",
       AllOf(ContainsRegex("variant.cu:6: thread .* reads `sum`.* writes at variant.cu:4, with no barrier"),
             HasSubstr("   4 |   if (threadIdx.x == 0) sum ="),
             HasSubstr("   6 |   if (i < n) out[i] = sum"))},
      // It is right at the application's size.
      {sums::reply(kernel("if (i < @) out[i] = seed_of[i] + 130816;")), "n / 64 * 64", "n", "wrong result",
       ContainsRegex("`out.[0-9]+.` is .*with no gap.* .on the same data, n=[0-9]+")},
  });
}

TEST_F(Repair, ASecondParentThatFailsItsChecksGoesBackBeforeTheNextRound) {
  asks(2);
  replies("total.r1.c1", sums::reply(kernel("if (i < n) out[i] = seed_of[i] + 130816;")));
  replies("total.r1.c2", sums::reply(replace_all(sums::kernel(4), "i >= n", "i >= n / 64 * 64")));
  EXPECT_THAT(types("kernhone resume --rounds 2", 75).errors, HasSubstr("wrong result"));
  EXPECT_THAT(open_prompts(), UnorderedElementsAre("total.r1.c2.fix1"));
}

TEST_F(Repair, MechanicalFixesCostNoCall) {
  asks(2);
  replies(
      "total.r1.c1",
      sums::reply(
          "#pragma kernhone tune BLOCK = 2048, 64\n"
          "#pragma kernhone when grid.x * block.x >= n && n >= LEAST\n"
          "#pragma kernhone launch total_at_once<<<ceil_div(n, BLOCK), BLOCK>>>(n, seed_of, out)\n"
          "#define BLOCK 2048\n"
          "constexpr int LEAST = 1;\n" +
          sums::kernel(512) +
          kernel("unsigned sum = __shfl(130816, 0) + cooperative_groups::this_thread_block().size() * 0;\n"
                 "  if (i < n) out[i] = sum + seed_of[i];",
                 "total_at_once") +
          "int main() { total_at_once<<<1, 1>>>(0, nullptr, nullptr); }\n"));
  // It is known for the same code, though the first is on record as it was mended.
  replies("total.r1.c2", file("kernhone-run/exchange/total.r1.c1.reply.md"));
  EXPECT_THAT(types("kernhone resume").errors, HasSubstr("the same code as total.r1.c"));
  EXPECT_THAT(prompts(), UnorderedElementsAre("total.r1.c1", "total.r1.c2"));
  EXPECT_THAT(outcomes(), UnorderedElementsAre(HasSubstr(": passed")));
  applies_patches();
  EXPECT_THAT(file("sum.cu"), AllOf(HasSubstr("TOTAL_BLOCK = 64"), HasSubstr("__shfl_sync("),
                                    HasSubstr("#include <cooperative_groups.h>")));
}

TEST_F(Repair, RepairsAreBoundedAndARepeatedFailureEndsThemSooner) {
  asks(3, "--repairs 3");
  const Words steps = {"", ".fix1", ".fix2", ".fix3", ".fix4"};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    replies("total.r1.c1" + steps[i],
            sums::reply("#pragma kernhone " + std::string(i + 1, 'x') + "\n" + kernel(closed_form)));
    // The mistake only moves.
    replies("total.r1.c2" + steps[i], sums::reply(kernel(std::string(i, '\n') + "out[i] = nonesuch;")));
    replies("total.r1.c3" + steps[i], sums::reply("#pragma kernhone launch\n" + kernel(closed_form)));
  }
  EXPECT_THAT(types("kernhone resume").errors,
              AllOf(HasSubstr("total.r1.c2: it keeps failing in the same way"),
                    HasSubstr("total.r1.c3.fix1: the same code as total.r1.c3")));
  const Words asked = {"total.r1.c1",      "total.r1.c1.fix1", "total.r1.c1.fix2",
                       "total.r1.c1.fix3", "total.r1.c2",      "total.r1.c2.fix1",
                       "total.r1.c2.fix2", "total.r1.c3",      "total.r1.c3.fix1"};
  ASSERT_THAT(prompts(), UnorderedElementsAreArray(asked));
  for (const std::string& id : asked) {
    EXPECT_EQ(contains(prompt(id), trim(source_text("prompts/repeated.md"))), id == "total.r1.c2.fix2") << id;
  }
  EXPECT_NE(result().at("kernels").at(0).at("origin"), "model");

  replies("total.r1.c1.fix4", sums::reply(kernel(closed_form)));
  types("kernhone resume --repairs 4");
  EXPECT_EQ(result().at("model").at("calls"), asked.size() + 1);
  EXPECT_EQ(result().at("kernels").at(0).at("origin"), "model");
}

}  // namespace
}  // namespace kernhone
