#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <latch>
#include <optional>

#include "llm/address.hpp"
#include "llm/model.hpp"
#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "tests/llm/wire.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using wire::Api;
using wire::error;
using wire::http;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point then) {
  return std::chrono::duration<double>(Clock::now() - then).count();
}

// The message of the Error that `work` throws, unless it blames the input.
std::string outage_of(const std::function<void()>& work) {
  try {
    return refusal_of(work).empty() ? "no error" : "bad input";
  } catch (const Error& thrown) {
    return thrown.what();
  }
}

class Services : public testing::TestWithParam<Api> {
 protected:
  void SetUp() override { TearDown(); }

  void TearDown() override {
    for (const char* name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy",
                             "NO_PROXY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"}) {
      unsetenv(name);
    }
    set_key("sk-secret\r\n");
  }

  static bool is_openai() { return GetParam() == Api::openai; }
  static Served good(const wire::Said& said = {}) { return wire::reply(GetParam(), said); }

  // A reply that has reported its input tokens and begun, and then has these events.
  static Served unfinished(const std::vector<std::string>& more = {}) {
    std::vector<std::string> events = wire::events(GetParam(), {});
    const std::string usage = is_openai() ? R"({"usage":{"prompt_tokens":11}})" : "{}";
    events.resize(events.size() - 3);
    events.push_back(usage);
    events.insert(events.end(), more.begin(), more.end());
    return wire::stream(events);
  }

  static Served held(Served served) {
    served.hold = true;
    return served;
  }

  static void set_key(const char* key) {
    setenv(is_openai() ? "OPENAI_API_KEY" : "ANTHROPIC_API_KEY", key, 1);
  }

  std::unique_ptr<Model> model_at(const std::string& url) const {
    setenv(is_openai() ? "OPENAI_BASE_URL" : "ANTHROPIC_BASE_URL", url.c_str(), 1);
    return make_model((is_openai() ? "openai/" : "anthropic/") + name, options);
  }

  std::unique_ptr<Model> served_by(Loopback::Handler handler) {
    server.emplace(std::move(handler));
    return model_at(server->url() + (is_openai() ? "/v1/" : ""));
  }

  std::unique_ptr<Model> model(std::vector<Served> answers) {
    return served_by(Loopback::in_turn(std::move(answers)));
  }
  Reply ask(std::vector<Served> answers) { return model(std::move(answers))->answer(request, {}); }
  std::size_t count() const { return server->requests().size(); }

  // Our own server, spelt so that it passes for another machine. A proxy that is wrongly skipped thus leads
  // nowhere else.
  std::string far_host() const { return fmt::format("[::ffff:127.0.0.1]:{}", server->port()); }

  std::string name = "org/m";
  Request request{.id = "a", .system = "rules", .prompt = "caf\xE9"};
  ModelOptions options{.attempts = 3, .retry_seconds = 0.001};
  std::optional<Loopback> server;
};

INSTANTIATE_TEST_SUITE_P(, Services, testing::Values(Api::openai, Api::anthropic),
                         [](const auto& each) { return each.param == Api::openai ? "openai" : "anthropic"; });

TEST_P(Services, ReadAStreamWithoutItsThinking) {
  const Reply reply = ask({good()});
  EXPECT_TRUE(reply.usable());
  EXPECT_EQ(reply.id, "a");
  EXPECT_EQ(reply.text, "Hello");
  EXPECT_EQ(reply.input_tokens, 11);
  EXPECT_EQ(reply.output_tokens, 7);
  EXPECT_EQ(reply.cached_tokens, 8);
  EXPECT_THAT(server->requests().at(0),
              AllOf(StartsWith(is_openai() ? "POST /v1/chat/completions " : "POST /v1/messages "),
                    HasSubstr(" sk-secret\r\n"), HasSubstr("\"org/m\""), HasSubstr("\"rules\""),
                    Not(HasSubstr("temperature"))));
}

TEST_P(Services, ReadAStreamInAnyPieces) {
  const std::string text = "na\u00EFve\n\ndata: [DONE]\n{";
  for (const std::size_t piece : {1, 7, 64}) {
    const Reply reply = ask({{.bytes = good({.text = text}).bytes, .piece = piece, .gap = 1e-4}});
    EXPECT_EQ(reply.text, text);
    EXPECT_EQ(reply.output_tokens, 7);
  }
}

TEST_P(Services, DoNotWaitForTheConnectionToClose) { EXPECT_TRUE(ask({held(good())}).usable()); }

TEST_P(Services, ReadAnAnswerThatIsNoStream) {
  const std::string parts = "[{\"thinking\":\"hm\"},\n{\"text\":\"Hello\"}]";
  const std::string whole =
      is_openai() ? R"({"choices":[{"finish_reason":"stop","message":{"content":)" + parts + "}}]}"
                  : R"({"stop_reason":"end_turn","content":)" + parts + "}";
  EXPECT_EQ(ask({{.bytes = http(200, "\n" + whole + "\n").bytes, .piece = 5, .gap = 1e-4}}).text, "Hello");
}

TEST_P(Services, AnswerSeveralRequestsAtOnce) {
  name = "m";
  std::latch all_here(3);
  const auto asked = served_by(wire::service(name, [&](Api api, const std::string& prompt) {
    all_here.arrive_and_wait();
    return wire::reply(api, {.text = prompt});
  }));
  asked->check();
  std::vector<std::future<Reply>> replies;
  for (const char* prompt : {"xa", "xb", "xc"}) {
    replies.push_back(std::async(std::launch::async, [&, prompt] {
      return asked->answer({.prompt = prompt, .shared_bytes = 1}, {});
    }));
  }
  EXPECT_EQ(replies[0].get().text + replies[1].get().text + replies[2].get().text, "xaxbxc");
}

TEST_P(Services, MarkATruncatedReplyAndCountItsTokens) {
  const Reply reply = ask({good({.text = "", .truncated = true})});
  EXPECT_TRUE(reply.truncated);
  EXPECT_EQ(reply.output_tokens, 7);
  EXPECT_EQ(ask({good({.text = " "})}).error, "the reply is empty");
}

TEST_P(Services, CutOffAReplyThatRunsAway) {
  const Reply reply = ask({good({.text = std::string(reply_limit + 1, 'x')})});
  EXPECT_TRUE(reply.truncated);
  EXPECT_EQ(reply.text.size(), reply_limit);
  EXPECT_TRUE(ask({held(http(200, std::string(17 * reply_limit, 'x')))}).truncated);
}

TEST_P(Services, RetryWhatPasses) {
  for (const Served& fault :
       {http(408, ""), http(409, ""), error(429, "too many tokens a minute"), http(500, "<html>"),
        http(529, ""), unfinished({R"({"type":"error","error":{"type":"overloaded_error"}})", "[DONE]"}),
        unfinished({R"({"choices":[{"finish_reason":"error"}]})", "[DONE]"}), unfinished(),
        http(200, "[1, 2]"), Served()}) {
    EXPECT_EQ(ask({fault, good()}).text, "Hello") << fault.bytes;
    EXPECT_EQ(count(), 2);
  }
}

TEST_P(Services, CountTheTokensOfFailedAttempts) {
  EXPECT_EQ(ask({unfinished(), unfinished(), good()}).input_tokens, 33);
}

TEST_P(Services, WaitAsLongAsTheyAreTold) {
  for (const auto& [header, seconds] :
       {std::pair("Retry-After: 1\r\n", 1.0), {"retry-after-ms: 200\r\n", 0.2}}) {
    const Clock::time_point began = Clock::now();
    EXPECT_TRUE(ask({http(429, "", header), good()}).usable());
    EXPECT_GE(seconds_since(began), seconds);
  }
  EXPECT_THAT(outage_of([&] { ask({http(429, "", "Retry-After: 3600\r\n")}); }),
              explains("a wait of 3600 s"));
}

TEST_P(Services, DoNotRetryWhatIsRefused) {
  for (const Served& fault : {error(400, "no"), unfinished({R"({"error":{"type":"invalid_request_error"}})"}),
                              http(422, R"({"detail":[{"input":"the prompt is too long"}]})")}) {
    const Reply reply = ask({fault});
    EXPECT_FALSE(reply.usable() || reply.overflowed) << fault.bytes;
    EXPECT_EQ(count(), 1);
  }
}

TEST_P(Services, ThrowInAnOutage) {
  for (const Served& fault : {http(408, ""), http(429, ""), http(503, "busy"), unfinished(), Served()}) {
    EXPECT_THAT(outage_of([&] { ask({fault}); }), explains("after 3 attempts")) << fault.bytes;
    EXPECT_EQ(count(), 3);
  }
  EXPECT_THAT(outage_of([&] { served_by({})->answer(request, {}); }),
              AllOf(explains("after 3 attempts"), HasSubstr("start the server")));
}

TEST_P(Services, ThrowAtOnceWithNoCredit) {
  for (const Served& fault : {http(429, R"({"error":{"code":"insufficient_quota"}})"), http(402, ""),
                              error(400, "Your credit balance is too low to access the Anthropic API.")}) {
    EXPECT_THAT(outage_of([&] { ask({fault}); }), explains("add credit"));
    EXPECT_EQ(count(), 1);
  }
}

TEST_P(Services, StopWaitingAtTheTimeLimit) {
  options.time_limit = 1;
  const Reply reply = ask({held(unfinished())});
  EXPECT_THAT(reply.error, HasSubstr("no whole reply came within"));
  EXPECT_EQ(reply.input_tokens, 11);
  EXPECT_EQ(count(), 1);
  options.time_limit = 0.1;
  EXPECT_THAT(outage_of([&] { ask({wire::silence()}); }), explains("nothing came for"));
}

TEST_P(Services, RetryAStalledStreamOnce) {
  options.stall_limit = 0.2;
  EXPECT_EQ(ask({held(unfinished()), good()}).text, "Hello");
  EXPECT_THAT(outage_of([&] { ask({held(unfinished())}); }),
              explains("nothing came for 200 ms (after 2 attempts)"));
}

TEST_P(Services, LetOnlyALocalServerBeSilentAtFirst) {
  options.stall_limit = 0.1;
  const auto slow = [](const std::string&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    return good();
  };
  EXPECT_TRUE(served_by(slow)->answer(request, {}).usable());
  server.emplace(Loopback::in_turn({wire::silence()}));
  setenv("http_proxy", server->url().c_str(), 1);
  EXPECT_THAT(outage_of([&] { model_at("http://" + far_host())->answer(request, {}); }),
              explains("nothing came"));
}

TEST_P(Services, StopWhenAsked) {
  for (const Served& fault : {wire::silence(), held(unfinished()), http(503, "", "Retry-After: 200\r\n")}) {
    const auto asked = model({fault});
    const std::stop_source source;
    auto reply = std::async(std::launch::async, [&] { return asked->answer(request, source.get_token()); });
    while (count() == 0) {
      std::this_thread::yield();
    }
    EXPECT_EQ(reply.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    source.request_stop();
    EXPECT_EQ(reply.wait_for(std::chrono::seconds(10)), std::future_status::ready);
    EXPECT_FALSE(reply.get().usable());
    EXPECT_EQ(asked->answer(request, source.get_token()).error, "it was stopped");
    EXPECT_EQ(count(), 1);
  }
}

TEST_P(Services, KnowAnOverflowInEachServersWords) {
  const std::string llama =
      R"({"code":500,"message":"Context size has been exceeded.","type":"server_error"})";
  for (
      const Served& fault : {
          error(400,
                "This model's maximum context length is 128000 tokens. However, your messages resulted in "
                "204308 tokens."),
          http(400, R"({"error":{"message":"Shorten it.","code":"context_length_exceeded"}})"),
          error(400, "Input tokens exceed the configured limit of 272000 tokens."),
          error(
              429,
              "Request too large: Limit 30000, Requested 38324. The input or output tokens must be reduced"),
          error(400, "prompt is too long: 207791 tokens > 200000 maximum"),
          http(413, "<html>"),
          http(
              400,
              R"({"object":"error","message":"The decoder prompt (length 5951) is longer than the maximum model length of 4096."})"),
          error(400,
                "request (4390 tokens) exceeds the available context size (4096 tokens), try increasing it"),
          http(500, R"({"error":)" + llama + "}"),
          http(200, R"({"error":)" + llama + "}"),
          http(200, "error: " + llama + "\n\n"),
          unfinished({R"({"error":)" + llama + "}"}),
      }) {
    const Reply reply = ask({fault});
    EXPECT_TRUE(reply.overflowed && !reply.usable()) << fault.bytes;
    EXPECT_EQ(count(), 1);
  }
}

TEST_P(Services, AskForLessRoomOnlyIfTheUserSetNone) {
  const Served fault =
      error(400, "input length and `max_tokens` exceed context limit: 178959 + 32000 > 200000");
  EXPECT_EQ(ask({fault, good()}).overflowed, is_openai());
  options.max_reply_tokens = 32000;
  EXPECT_TRUE(ask({fault, good()}).overflowed);
}

TEST_P(Services, NoticeAPromptThatTheServerCut) {
  request.prompt = std::string(20000, 'x');
  for (const auto& [tokens, cut] :
       {std::pair(2048, true), {2050, true}, {2047, true}, {2300, false}, {4096, false}}) {
    EXPECT_EQ(ask({good({.input_tokens = tokens})}).overflowed, cut) << tokens;
  }
  std::vector<std::string> events = wire::events(GetParam(), {.input_tokens = 4096});
  events.insert(events.begin(), R"({"system_fingerprint":"fp_ollama"})");
  EXPECT_THAT(ask({wire::stream(events)}).error, explains("only 4096 tokens"));
}

TEST_P(Services, MarkWhatRequestsShare) {
  const auto content = [&](const std::string& prompt, std::size_t shared) {
    request.prompt = prompt;
    request.shared_bytes = shared;
    ask({good()});
    EXPECT_EQ(wire::prompt_of(server->requests().at(0)), prompt);
    return wire::body_of(server->requests().at(0))["messages"].back()["content"];
  };
  const Json split = content("caf\u00E9 own", 4);
  if (is_openai()) {
    EXPECT_TRUE(split.is_string());
    return;
  }
  EXPECT_TRUE(wire::body_of(server->requests().at(0))["system"][0].contains("cache_control"));
  EXPECT_EQ(split, Json::parse(R"([{"type":"text","text":"caf","cache_control":{"type":"ephemeral"}},
                                   {"type":"text","text":"\u00E9 own"}])"));
  EXPECT_EQ(content("shared\n", 6).size(), 1);
  EXPECT_EQ(content("shared", 99).size(), 1);
  EXPECT_TRUE(content("\nown", 1).is_string());
}

TEST_P(Services, LeaveOutAFieldThatIsRefused) {
  const std::string field = is_openai() ? "stream_options" : "cache_control";
  EXPECT_TRUE(ask({error(400, "unknown field " + field), good()}).usable());
  EXPECT_THAT(server->requests(), ElementsAre(HasSubstr(field), Not(HasSubstr(field))));
}

TEST_P(Services, NameTheLimitAsAReasoningModelWantsIt) {
  options.max_reply_tokens = 99;
  EXPECT_EQ(ask({error(400, "use max_completion_tokens"), good()}).usable(), is_openai());
  EXPECT_THAT(server->requests().back(),
              HasSubstr(is_openai() ? "\"max_completion_tokens\": 99" : "\"max_tokens\": 99"));
}

TEST_P(Services, GoThroughAProxyUnlessExempt) {
  server.emplace(Loopback::in_turn({good({.text = "direct"})}));
  const Loopback proxy(Loopback::in_turn({good({.text = "proxied"})}));
  setenv("http_proxy", proxy.url().c_str(), 1);
  EXPECT_EQ(model_at("http://" + far_host())->answer(request, {}).text, "proxied");
  EXPECT_THAT(proxy.requests(), ElementsAre(StartsWith("POST http://[")));
  EXPECT_EQ(model_at(server->url())->answer(request, {}).text, "direct");
  setenv("no_proxy", "*", 1);
  // Where there is no IPv6 this finds no server, which shows as well that the proxy is left out.
  outage_of([&] { model_at("http://" + far_host())->answer(request, {}); });
  EXPECT_EQ(proxy.requests().size(), 1);
}

TEST_P(Services, ExplainAProxyThatWantsAPassword) {
  server.emplace(Loopback::in_turn({http(407, "pass-word is wrong")}));
  for (const std::string scheme : {"http", "https"}) {
    setenv((scheme + "_proxy").c_str(), replace_all(server->url(), "//", "//me:pass-word@").c_str(), 1);
    EXPECT_THAT(refusal_of([&] { model_at(scheme + "://" + far_host())->check(); }),
                AllOf(explains("HTTP 407"), HasSubstr("https_proxy"), Not(HasSubstr("pass-word"))));
  }
}

TEST_P(Services, NeverRepeatASecret) {
  const std::string secrets = "sk-secret p%40ss-word p@ss-word bWU6cEBzcy13b3Jk query-secret";
  server.emplace(Loopback::in_turn(
      {good({.text = secrets}), error(400, secrets), error(401, secrets), error(503, secrets)}));
  const auto asked = model_at(replace_all(server->url(), "//", "//me:p%40ss-word@") + "/v1?key=query-secret");
  const auto hidden =
      AllOf(HasSubstr("[key] [key] [key] [key] [key]"), Not(HasSubstr("secret")), Not(HasSubstr("ss-word")));
  EXPECT_THAT(asked->answer(request, {}).text, hidden);
  EXPECT_THAT(asked->answer(request, {}).error, hidden);
  EXPECT_THAT(refusal_of([&] { asked->answer(request, {}); }), hidden);
  EXPECT_THAT(outage_of([&] { asked->answer(request, {}); }), hidden);
  EXPECT_THAT(server->requests(), Each(HasSubstr("s?key=query-secret HTTP")));
  EXPECT_THAT(refusal_of([&] { model_at("http://me:pass/word@127.0.0.1"); }),
              AllOf(explains("%2F"), Not(HasSubstr("me:pass"))));
}

TEST_P(Services, LeaveAKeyThatIsAWordInAReply) {
  set_key("EMPTY");
  EXPECT_EQ(ask({good({.text = "int EMPTY;"})}).text, "int EMPTY;");
}

TEST_P(Services, CheckAListedNameAtNoCost) {
  model({http(200, R"({"id":"org/m-1","data":[{"id":"other"},{"id":"org/m"}]})"), error(400, "no model")})
      ->check();
  EXPECT_THAT(server->requests(),
              ElementsAre(StartsWith(is_openai() ? "GET /v1/models " : "GET /v1/models/org%2Fm "),
                          testing::EndsWith("\r\n\r\n{}")));
}

TEST_P(Services, CheckAnotherNameWithATinyRequest) {
  for (const Served& list :
       {http(404, ""), http(403, ""), http(200, "<html>"), http(200, R"({"data":[{"id":"a.gguf"}]})")}) {
    model({list, good({.truncated = true})})->check();
    EXPECT_THAT(server->requests(), ElementsAre(StartsWith("GET"), HasSubstr("\"max_tokens\": 16")));
  }
}

TEST_P(Services, OfferTheClosestName) {
  name = "coder-7";
  const auto asked = served_by(wire::service("coder-7b", {}));
  EXPECT_THAT(refusal_of([&] { asked->check(); }), explains("the closest is 'coder-7b'"));
  EXPECT_THAT(refusal_of([&] { asked->answer(request, {}); }), explains("the closest is 'coder-7b'"));
  for (const Served& fault : {http(404, ""), http(301, ""), error(400, "coder-7 is not a valid model ID")}) {
    EXPECT_THAT(refusal_of([&] { model({fault})->check(); }), explains("check the model's name, 'coder-7'"));
  }
}

TEST_P(Services, CheckTheKeyThoughTheListIsPublic) {
  for (const Served& list : {http(401, ""), http(200, R"({"id":"org/m","data":[{"id":"org/m"}]})")}) {
    EXPECT_THAT(refusal_of([&] { model({list, error(401, "sk-secret is wrong")})->check(); }),
                AllOf(explains("_API_KEY"), Not(HasSubstr("sk-secret"))));
  }
}

TEST_P(Services, CheckCreditAndPermissionForAListedName) {
  const Served list = http(200, R"({"id":"org/m","data":[{"id":"org/m"}]})");
  EXPECT_THAT([&] { model({list, error(402, "pay first")})->check(); },
              testing::ThrowsMessage<Error>(HasSubstr("add credit")));
  EXPECT_THAT(refusal_of([&] { model({list, error(403, "not yours")})->check(); }), explains("_API_KEY"));
  model({list, error(403, "no such model is allowed"), good({.truncated = true})})->check();
  EXPECT_EQ(count(), 3);
}

TEST_P(Services, PassTheCheckWhenBusyButNotWhenAbsent) {
  options.check_limit = 0.5;
  for (const Served& fault : {http(429, "", "Retry-After: 200\r\n"), http(503, "loading"), wire::silence()}) {
    model({fault})->check();
    EXPECT_EQ(count(), 2);
  }
  EXPECT_THAT(outage_of([&] { served_by({})->check(); }), explains("start the server"));
}

TEST_P(Services, HaveNoDefaultAddress) {
  EXPECT_THAT(refusal_of([&] { model_at(""); }), explains("_BASE_URL is not set"));
  EXPECT_THAT(refusal_of([&] { model_at("localhost:8080"); }), explains("http://"));
  set_key("");
  EXPECT_EQ(refusal_of([&] { served_by({}); }).empty(), is_openai());
}

TEST(Address, KnowsThisMachine) {
  for (const char* url :
       {"http://localhost:1/v1", "http://a:b@127.0.0.2", "https://[::1]:1", "http://0.0.0.0:1?a"}) {
    EXPECT_TRUE(address_of(url).is_loopback()) << url;
  }
  for (const char* url :
       {"http://127.example", "http://localhost.example/v1", "http://localhost:1@example"}) {
    EXPECT_FALSE(address_of(url).is_loopback()) << url;
  }
}

}  // namespace
}  // namespace kernhone
