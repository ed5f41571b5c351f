#include <gmock/gmock.h>

#include <cstdlib>
#include <optional>

#include "llm/model.hpp"
#include "support/error.hpp"
#include "tests/llm/loopback.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string http(int status, std::string_view body, std::string_view headers = "") {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}\r\n{}", status, headers, body);
}

std::string stream(const std::vector<std::string>& events) {
  std::string body = ": keep-alive\r\n\r\n";
  for (const std::string& event : events) {
    body += "event: x\r\ndata: " + event + "\r\n\r\n";
  }
  return http(200, body);
}

std::string openai_stream(const std::string& reason = "stop", int prompt_tokens = 11) {
  return stream(
      {R"({"choices":[{"delta":{"content":null,"reasoning_content":"hm"}}],"error":null})",
       R"({"choices":[{"delta":{"content":"Hel"},"finish_reason":null}],"usage":null})",
       R"({"choices":[{"delta":{"content":"lo"},"finish_reason":")" + reason + R"("}]})",
       fmt::format(R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":7}}}})", prompt_tokens),
       "[DONE]"});
}

std::string anthropic_stream(const std::string& reason = "end_turn") {
  return stream(
      {R"({"type":"message_start","message":{"content":[],"usage":{"input_tokens":3,"cache_read_input_tokens":8}}})",
       R"({"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}})",
       R"({"type":"content_block_delta","delta":{"type":"text_delta","text":"Hello"}})",
       R"({"type":"message_delta","delta":{"stop_reason":")" + reason + R"("},"usage":{"output_tokens":7}})",
       R"({"type":"message_stop"})"});
}

class Service : public testing::Test {
 protected:
  std::unique_ptr<Model> model(const std::string& spec, std::vector<std::string> answers) {
    server.emplace(std::move(answers));
    setenv("no_proxy", "*", 1);
    setenv("OPENAI_BASE_URL", (server->url() + "/v1/").c_str(), 1);
    setenv("ANTHROPIC_BASE_URL", server->url().c_str(), 1);
    setenv("OPENAI_API_KEY", "sk-secret\r\n", 1);
    setenv("ANTHROPIC_API_KEY", "sk-secret", 1);
    return make_model(spec, options);
  }

  Reply ask(const std::string& spec, std::vector<std::string> answers,
            const std::string& prompt = "caf\xE9") {
    return model(spec, std::move(answers))->answer({.id = "a", .system = "rules", .prompt = prompt}, {});
  }

  ModelOptions options{.attempts = 3, .retry_seconds = 0.001};
  std::optional<Loopback> server;
};

struct Kind {
  std::string spec;
  std::string good;
  std::string cut_short;
  std::string unstreamed;
  std::string request_line;
};

void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.spec; }

class EachService : public Service, public testing::WithParamInterface<Kind> {
 protected:
  Reply ask(std::vector<std::string> answers) { return Service::ask(GetParam().spec, std::move(answers)); }
};

INSTANTIATE_TEST_SUITE_P(
    , EachService,
    testing::Values(Kind{"openai/org/m", openai_stream(), openai_stream("length"),
                         R"({"choices":[{"message":{"content":"Hello"}}]})", "POST /v1/chat/completions "},
                    Kind{"anthropic/org/m", anthropic_stream(), anthropic_stream("max_tokens"),
                         R"({"content":[{"thinking":"hm"},{"text":"Hello"}],"stop_reason":"end_turn"})",
                         "POST /v1/messages "}));

TEST_P(EachService, ReadsAStreamWithoutItsThinking) {
  const Reply reply = ask({GetParam().good});
  EXPECT_TRUE(reply.usable());
  EXPECT_EQ(reply.text, "Hello");
  EXPECT_EQ(reply.input_tokens, 11);
  EXPECT_EQ(reply.output_tokens, 7);
  EXPECT_THAT(server->requests().at(0),
              AllOf(HasSubstr(GetParam().request_line), HasSubstr(" sk-secret\r\n"), HasSubstr("\"org/m\""),
                    HasSubstr("\"rules\""), Not(HasSubstr("temperature"))));
}

TEST_P(EachService, ReadsAnAnswerThatIsNoStream) {
  EXPECT_EQ(ask({http(200, GetParam().unstreamed)}).text, "Hello");
}

TEST_P(EachService, MarksATruncatedReply) { EXPECT_TRUE(ask({GetParam().cut_short}).truncated); }

TEST_P(EachService, RetriesWhatPasses) {
  const std::string& good = GetParam().good;
  for (const std::string& fault :
       {http(408, ""), http(409, ""), http(429, "{}", "retry-after-ms: 2\r\n"), http(500, "<html>"),
        http(529, ""), stream({R"({"type":"error","error":{"message":"overloaded"}})"}),
        good.substr(0, good.find("Hel")), http(200, "[1, 2]")}) {
    EXPECT_EQ(ask({fault, good}).text, "Hello") << fault;
    EXPECT_EQ(server->requests().size(), 2);
  }
}

TEST_P(EachService, GivesUpOnARequestAfterItsAttempts) {
  EXPECT_EQ(ask({http(503, R"({"error":"busy"})")}).error, "HTTP 503: busy");
  EXPECT_EQ(server->requests().size(), 3);
}

TEST_P(EachService, DoesNotRetryAPromptThatIsTooLong) {
  EXPECT_THAT(ask({http(400, R"({"error":{"message":"prompt is too long"}})")}).error, HasSubstr("too long"));
  EXPECT_EQ(server->requests().size(), 1);
}

TEST_P(EachService, StopsWaitingAtTheTimeLimit) {
  options.time_limit = 0.5;
  EXPECT_THAT(ask({""}).error, HasSubstr("no whole reply came within"));
}

TEST_P(EachService, ThrowsForWhatNoRequestCanGetPast) {
  EXPECT_THAT([&] { ask({http(401, R"({"error":{"message":"sk-secret is wrong"}})")}); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("_API_KEY"), Not(HasSubstr("sk-secret")))));
  EXPECT_THAT([&] { ask({http(404, "")}); }, ThrowsMessage<InputError>(HasSubstr("'org/m'")));
  EXPECT_THAT([&] { ask({http(429, R"({"error":{"code":"insufficient_quota"}})")}); },
              ThrowsMessage<Error>(HasSubstr("credit")));
  EXPECT_THAT([&] { ask({}); }, ThrowsMessage<Error>(HasSubstr("start the server")));
}

TEST_F(Service, NamesTheLimitAsAReasoningModelWantsIt) {
  options.max_reply_tokens = 99;
  EXPECT_TRUE(ask("openai/m", {http(400, "use max_completion_tokens"), openai_stream()}).usable());
  EXPECT_THAT(server->requests(), testing::ElementsAre(HasSubstr("\"max_tokens\": 99"),
                                                       HasSubstr("\"max_completion_tokens\": 99")));
}

TEST_F(Service, NoticesAPromptThatTheServerCut) {
  EXPECT_THAT(ask("openai/m", {openai_stream("stop", 2048)}, std::string(20000, 'x')).error,
              HasSubstr("larger context"));
}

TEST_F(Service, HasNoDefaultEndpoint) {
  unsetenv("OPENAI_BASE_URL");
  unsetenv("ANTHROPIC_BASE_URL");
  EXPECT_THAT([] { make_model("openai/m", {}); },
              ThrowsMessage<InputError>(HasSubstr("OPENAI_BASE_URL is not")));
  EXPECT_THAT([] { make_model("anthropic/m", {}); },
              ThrowsMessage<InputError>(HasSubstr("ANTHROPIC_BASE_URL is not")));
}

}  // namespace
}  // namespace kernhone
