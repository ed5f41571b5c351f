#include "support/json.hpp"
#include "tests/cli/night.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// It loads the report in a frame, and prints what the browser made of it.
constexpr const char* inspector =
    R"html(<iframe src="my project/kernhone-run/report.html" width=1200 height=900></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const headline = page.querySelector("h1");
  all("details").forEach(each => each.open = true);
  document.querySelector("pre").textContent = "FOUND " + encodeURIComponent(JSON.stringify({
    title: page.title,
    headline: headline.textContent,
    headline_top: headline.getBoundingClientRect().top,
    intruders: all("script, img, iframe, link, object, [onerror], [src], a:not([href^='#'])").length,
    dead_links: all("a").filter(each => !page.getElementById(each.getAttribute("href").slice(1))).length,
    plots: all("svg").filter(each => each.querySelector(".mark").getBoundingClientRect().left > 0).length,
    added_keywords: all("ins .keyword").filter(each => frames[0].getComputedStyle(each).color != frames[0].getComputedStyle(headline).color).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    text: page.body.innerText,
})) + " END";
};
</script>)html";

std::string decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '%' ? 3 : 1) {
    bytes += text[at] == '%' ? static_cast<char>(std::stoi(std::string(text.substr(at + 1, 2)), nullptr, 16))
                             : text[at];
  }
  return bytes;
}

TEST_F(Night, InABrowserTheReportOpensWithItsVerdictAndAllItQuotesIsText) {
  if (!find_program("chromium")) {
    GTEST_SKIP() << "this needs Chromium";
  }
  const std::string markup =
      "</pre></details><img src=x onerror=\"document.title=1\"><script>document.title=2</script>";
  write_file(home() / "model/better",
             sums::reply(replace_all(sums::kernel(1), "return;", "return;  // " + markup),
                         "Strategy: say <b>it</b>\nIdea: " + markup));
  types(optimize() + " --prices 3,15");
  write_file(home() / "inspector.html", inspector);
  const std::string output =
      types(shell_line({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                        "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
                        "--user-data-dir=" + (home() / "browser").string(), "--dump-dom",
                        home() / "inspector.html"}))
          .output;
  const std::size_t start = output.find("FOUND ") + 6;
  const Json found = Json::parse(decoded(output.substr(start, output.find(" END") - start)));
  EXPECT_EQ(found.at("title"), "kernhone report");
  EXPECT_EQ(found.at("headline"), "2 patches, to test before you take them");
  EXPECT_LT(found.at("headline_top"), 100);
  EXPECT_EQ(found.at("intruders"), 0);
  EXPECT_EQ(found.at("dead_links"), 0);
  EXPECT_EQ(found.at("plots"), 4);
  EXPECT_GT(found.at("added_keywords"), 0);
  EXPECT_EQ(found.at("overflow"), 0);
  const auto text = found.at("text").get<std::string>();
  EXPECT_THAT(text, AllOf(HasSubstr("In the model's words: </pre></details><img"), HasSubstr("// " + markup),
                          HasSubstr("say <b>it</b>")));
  for (const char* part : {"git am --keep-cr kernhone-run/patches/*.patch", "Why it is faster", "Not checked",
                           "The original runs unless", "wrong result", "The kernel `total`", "I cannot.",
                           "tokens in", "at a cost of", "kernhone check kernhone-run/kernels/total"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

}  // namespace
}  // namespace kernhone
