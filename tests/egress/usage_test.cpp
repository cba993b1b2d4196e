#include <gtest/gtest.h>

#include <random>

#include "egress/prices.hpp"
#include "egress/usage_meter.hpp"

namespace blastwall::egress {
namespace {

constexpr std::string_view kJson = "application/json; charset=utf-8";
constexpr std::string_view kEvents = "text/event-stream";
constexpr std::string_view kChat = "/v1/chat/completions";

/// Each kind of token has its own digits in a cost.
Policy priced() {
  Policy policy;
  policy.prices["m"] = {.input = kMillion,
                        .output = 1000 * kMillion,
                        .cache_read = kMillion * kMillion,
                        .cache_write = 1000 * kMillion * kMillion};
  return policy;
}

struct Exchange {
  std::string_view target;
  std::string reply;
  std::string_view type = kJson;
  std::string request = R"({"model":"m"})";
  int status = 200;
  std::string_view method = "POST";
};

/// Also checks that the cost is the same however the bodies are cut.
std::uint64_t cost(const Exchange& exchange) {
  const Policy policy = priced();
  const auto in_pieces = [&](std::size_t longest) {
    std::minstd_rand random(longest);
    UsageMeter meter(policy, exchange.method, exchange.target);
    const auto feed = [&](std::string_view body, auto receiver) {
      while (!body.empty()) {
        const std::string_view piece = body.substr(0, 1 + (random() % longest));
        (meter.*receiver)(piece);
        body.remove_prefix(piece.size());
      }
    };
    feed(exchange.request, &UsageMeter::on_request_body);
    if (exchange.status != 0) meter.on_reply_head(exchange.status, exchange.type);
    feed(exchange.reply, &UsageMeter::on_reply_body);
    return meter.cost_micros();
  };
  const std::uint64_t whole = in_pieces(kMillion);
  for (const std::size_t longest : {1, 3, 17}) EXPECT_EQ(in_pieces(longest), whole) << longest;
  return whole;
}

std::string events(const Strings& data, std::string_view newline = "\n") {
  std::string text = concat(": a comment {\"", newline);
  for (const auto& one : data) text += concat("event: e", newline, "data: ", one, newline, newline);
  return text;
}

std::string prompt_of(std::size_t bytes) {
  return concat(R"({"model":"m","messages":[{"content":")", std::string(bytes, 'x'), R"("}]})");
}

TEST(Usage, OutputThatComesLaterIsChargedAtItsLimit) {
  const auto output = [](std::string_view target, std::string request, std::string reply = R"({"id":"a"})") {
    return cost({target, std::move(reply), kJson, std::move(request)}) / 1000;
  };
  EXPECT_EQ(output("/v1/responses", R"({"model":"m","max_output_tokens":70})"), 0U);
  EXPECT_EQ(output("/v1/responses", R"({"model":"m","max_output_tokens":70,"background":true})"), 70U);
  EXPECT_EQ(output("/v1/responses", R"({"model":"m","background":true})"), 32'000U);
  EXPECT_EQ(output("/v1/responses", R"({"model":"m","background":true})",
                   R"({"usage":{"input_tokens":1,"output_tokens":5}})"),
            5U);
  EXPECT_EQ(output("/v1/messages/batches", R"({"requests":[{"params":{"model":"m","max_tokens":30}},
    {"params":{"max_tokens":12,"model":"m"}}]})"),
            42U);
  EXPECT_EQ(
      output("/v1beta/models/m:batchGenerateContent", R"({"batch":{"inputConfig":{"requests":{"requests":[
    {"request":{"generationConfig":{"maxOutputTokens":9}}},{"request":{"contents":[]}}]}}}})"),
      32'009U);
}

TEST(Usage, AnthropicAddsCacheTokensToInput) {
  EXPECT_EQ(
      cost({"/v1/messages?beta=true", R"({"model":"m","content":[{"text":"hi"}],"usage":{"input_tokens":11,
    "cache_creation_input_tokens":4,"cache_read_input_tokens":3,"output_tokens":22}})"}),
      4'003'022'011U);
  EXPECT_EQ(
      cost({"/v1/messages", R"({"usage":{"input_tokens":1,"cache_read_input_tokens":null,"output_tokens":0,
    "cache_creation_input_tokens":7,"cache_creation":{"ephemeral_1h_input_tokens":5}},"content":[{"text":"hi"}]})"}),
      10'000'000'001U);
}

TEST(Usage, AnthropicStreamsRunningTotalsWithAnyLineEnding) {
  const Strings stream{
      R"({"message":{"model":"m","usage":{"input_tokens":11,"cache_read_input_tokens":3,"output_tokens":1}}})",
      R"({"delta":{"type":"text_delta","text":"hello"}})", R"({"usage":{"output_tokens":10}})",
      R"({"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":11,"output_tokens":22}})"};
  for (const char* newline : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(cost({"/v1/messages", events(stream, newline), kEvents}), 3'022'011U);
  }
}

TEST(Usage, OpenAiCountsCacheTokensWithinInput) {
  const std::string chat =
      R"({"choices":[],"usage":{"prompt_tokens":18,"completion_tokens":22,"total_tokens":40,)"
      R"("prompt_tokens_details":{"cached_tokens":3,"cache_write_tokens":4},)"
      R"("completion_tokens_details":{"reasoning_tokens":9}}})";
  EXPECT_EQ(cost({kChat, chat}), 4'003'022'011U);
  EXPECT_EQ(cost({kChat, events({R"({"choices":[{"delta":{"content":"a"}}],"usage":null})", chat, "[DONE]"}),
                  kEvents}),
            4'003'022'011U);
  const std::string response =
      R"({"model":"m","usage":{"input_tokens":14,"input_tokens_details":{"cached_tokens":3},"output_tokens":22}})";
  EXPECT_EQ(cost({"/v1/responses", response}), 3'022'011U);
  EXPECT_EQ(cost({"/v1/responses", events({R"({"delta":"a"})", R"({"response":)" + response + "}"}), kEvents,
                  "{}"}),
            3'022'011U);
  EXPECT_EQ(cost({"/v1/embeddings",
                  R"({"data":[{"embedding":[0.1,-2]}],"usage":{"prompt_tokens":8,"total_tokens":8}})"}),
            8U);
  EXPECT_EQ(cost({kChat, R"({"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":10}})"}),
            9'001U);
}

TEST(Usage, GeminiInItsThreeFramings) {
  const std::string first =
      R"({"candidates":[{"content":{"parts":[{"text":"a"}]}}],"usageMetadata":{"promptTokenCount":12}})";
  const std::string last =
      R"({"usageMetadata":{"promptTokenCount":12,"cachedContentTokenCount":3,)"
      R"("toolUsePromptTokenCount":2,"candidatesTokenCount":20,"thoughtsTokenCount":2}})";
  EXPECT_EQ(cost({"/v1beta/models/m:generateContent", last, kJson, "{}"}), 3'022'011U);
  EXPECT_EQ(
      cost({"/v1beta/models/m:streamGenerateContent?alt=sse", events({first, last}, "\r\n"), kEvents, "{}"}),
      3'022'011U);
  EXPECT_EQ(cost({"/v1beta/models/m:streamGenerateContent", concat("[", first, "\r\n,\r\n", last, "]"), kJson,
                  "{}"}),
            3'022'011U);
}

TEST(Usage, ABrokenEventSpoilsNoOther) {
  EXPECT_EQ(
      cost({kChat, events({R"({"a":{"b":"cut)", "{\"usage\":\ndata: {\"prompt_tokens\":7}}"}), kEvents}), 7U);
}

TEST(Usage, WhatTheModelWritesNeverCounts) {
  const std::string deep =
      concat(std::string(50, '['), R"({"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":)",
             R"({"usage":{"input_tokens":900}})", std::string(12, '}'), std::string(50, ']'));
  EXPECT_EQ(
      cost({"/v1/messages",
            R"({"content":[{"text":"\\\"}]},\"usage\":{\"input_tokens\":900}\n\ndata: {\\"},
    {"input":{"model":"gpt-5","usage":{"input_tokens":900},"message":{"usage":{"output_tokens":900}},"x":)" +
                deep + R"(}}],"usage.input_tokens":900,"usage":{"input_tokens":1,"output_tokens":2}})"}),
      2'001U);
  EXPECT_EQ(cost({"/v1/audio/transcriptions", R"({"usage":{"input_tokens":900}})", "text/plain"}), 0U);
}

TEST(Usage, TheReplyNamesTheModelElseTheRequest) {
  const std::string usage = R"("usage":{"input_tokens":1000,"output_tokens":0}})";
  EXPECT_EQ(cost({kChat, R"({"model":"gpt-4o-2024-08-06",)" + usage}), 2500U);
  EXPECT_EQ(cost({kChat, "{" + usage, kJson,
                  "\xEF\xBB\xBF"
                  R"({"tools":[{"model":"m"}],"mod\u0065l":"gpt-4o"})"}),
            2500U);
  EXPECT_EQ(cost({"/v1/images/edits", "{" + usage, kJson,
                  "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\ngpt-image-2\r\n--b--\r\n"}),
            8000U);
  EXPECT_EQ(cost({kChat, "{" + usage, kJson, "{}"}), 30'000U);
}

TEST(Usage, AbsurdCountsNeverWrap) {
  for (const char* huge : {"18446744073709551616", "1e999", "9223372036854775807"}) {
    EXPECT_EQ(cost({kChat, concat(R"({"usage":{"completion_tokens":)", huge, "}}")}), kMaxCostMicros) << huge;
  }
  for (const char* nonsense : {"-5", "null", "true", "\"many\"", "12x"}) {
    EXPECT_EQ(cost({kChat, concat(R"({"usage":{"prompt_tokens":)", nonsense, "}}"), kJson, prompt_of(400)}),
              100U);
  }
  EXPECT_EQ(cost({kChat, R"({"usage":{"prompt_tokens":1,"prompt_tokens_details":{"cached_tokens":2}}})"}),
            2'000'000U);
}

TEST(Usage, ErrorsRereadingCountingAndUploadsAreFree) {
  const std::string used = R"({"usage":{"input_tokens":5,"output_tokens":5}})";
  EXPECT_EQ(cost({"/v1/responses", used, kJson, prompt_of(400), 429}), 0U);
  EXPECT_EQ(cost({"/v1/responses/resp_1", used, kJson, "", 200, "GET"}), 0U);
  for (const char* target : {"/v1/responses/resp_1/cancel", "/v1/chat/completions/chatcmpl-1", "/v1/files",
                             "/v1/messages/count_tokens?beta=true", "/v1beta/models/m:countTokens"}) {
    EXPECT_EQ(cost({target, used, kJson, prompt_of(400)}), 0U) << target;
  }
  EXPECT_EQ(cost({"/v1/uploads/upload_1/parts", R"({"id":"part_1"})", kJson, prompt_of(4000)}), 0U);
  EXPECT_EQ(cost({"/v1/responses?x=/files", used}), 5'005U);
  EXPECT_EQ(cost({"/v2/something-new", used}), 5'005U);
}

TEST(Usage, AGenerationWithoutCountsIsEstimated) {
  const Strings chunks(
      30, R"({"id":"chatcmpl-1","choices":[{"delta":{"role":"assistant","content":"12345678"}}]})");
  EXPECT_EQ(cost({kChat, events(chunks), kEvents, prompt_of(400)}), 60'100U);
  EXPECT_EQ(cost({"/v1/chat/%63ompletions", events(chunks), kEvents, prompt_of(400)}), 60'100U);
  EXPECT_EQ(
      cost({kChat, R"({"choices":[{"message":{"content":")" + std::string(80, 'x'), kJson, prompt_of(400)}),
      20'100U);
  EXPECT_EQ(cost({kChat, "", kJson, prompt_of(400), 0}), 100U) << "the client left before the reply";
  EXPECT_EQ(cost({"/v1/messages",
                  events({R"({"message":{"usage":{"input_tokens":11,"output_tokens":1}}})",
                          R"({"delta":{"text":"12345678"}})"}),
                  kEvents, prompt_of(400)}),
            3'011U);
}

TEST(Usage, AnImageIsNotEstimatedAsText) {
  const Policy policy = priced();
  UsageMeter meter(policy, "POST", "/v1/messages");
  meter.on_request_body(R"({"model":"m","messages":[{"content":[{"source":{"data":")");
  const std::string megabyte(1 << 20, 'A');
  for (int i = 0; i < 100; ++i) meter.on_request_body(megabyte);
  meter.on_request_body(R"("}}]}]})");
  EXPECT_EQ(meter.cost_micros(), 1600U);
}

TEST(Usage, PriorityCostsTwiceTheListPrice) {
  const std::string rest = R"(","model":"gpt-5","usage":{"prompt_tokens":1000,"completion_tokens":0}})";
  EXPECT_EQ(cost({kChat, R"({"service_tier":"default)" + rest}), 1250U);
  EXPECT_EQ(cost({kChat, R"({"service_tier":"priority)" + rest}), 2500U);
}

std::uint64_t input_price(std::string_view model, const Policy& policy = {}) {
  return tariff_of(policy, model).price.input;
}

TEST(Prices, ANameMatchesItsFamily) {
  EXPECT_EQ(input_price("claude-opus-4-1-20250805"), 15'000'000U);
  EXPECT_EQ(input_price("claude-opus-4-5-20251101"), 5'000'000U);
  EXPECT_EQ(input_price("GPT-4o-mini-2024-07-18"), 150'000U);
  EXPECT_EQ(input_price("gpt-5.1-codex-max"), 1'250'000U);
  EXPECT_EQ(input_price("models/gemini-2.5-flash-lite-preview-09-2025"), 100'000U);
  for (const char* unknown :
       {"", "gpt-7.1", "claude-opus-6-1", "gpt-50", "gpt-5.6-pro", "gpt-4o-audio-preview"}) {
    EXPECT_EQ(input_price(unknown), 30'000'000U) << unknown;
  }
}

TEST(Prices, ANewerReleaseHasThePriceOfTheLatestBeforeIt) {
  EXPECT_EQ(input_price("claude-opus-5-6"), 4'000'000U);
  EXPECT_EQ(input_price("claude-opus-5-20260101"), 5'000'000U);
  EXPECT_EQ(input_price("gpt-6.4-astra"), 8'000'000U);
  EXPECT_EQ(input_price("gpt-6.3-luna"), 100'000U);
}

TEST(Prices, AResellersNameIsTheMakersModel) {
  for (const char* name :
       {"anthropic/claude-opus-5.5", "us.anthropic.claude-opus-5-5-v1:0", "claude-opus-5-5@default"})
    EXPECT_EQ(input_price(name), 4'000'000U) << name;
}

TEST(Usage, UltrafastServiceAndLongCacheWritesCostMore) {
  EXPECT_EQ(
      cost(
          {"/v1/responses",
           R"({"model":"gpt-6.2-sol","service_tier":"ultrafast","usage":{"input_tokens":10,"output_tokens":0}})"}),
      60U);
  EXPECT_EQ(cost({"/v1/responses", R"({"usage":{"input_tokens":3,"output_tokens":0,"input_tokens_details":
    {"cache_write_tokens":3,"cache_write_tokens_details":{"ttl_12h_tokens":2,"ttl_30m_tokens":1}}}})"}),
            5'000'000'000U);
}

TEST(Usage, CompactionIsAddedToTheTotalsOnce) {
  const std::string usage =
      R"({"usage":{"input_tokens":1,"output_tokens":2,"iterations":[)"
      R"({"input_tokens":30,"cache_creation":{},"output_tokens":40,"type":"compaction"},)"
      R"({"type":"compaction","input_tokens":500,"output_tokens":0},{"type":"message","input_tokens":1,"output_tokens":2}]}})";
  EXPECT_EQ(cost({"/v1/messages", usage}), 42'531U);
  EXPECT_EQ(cost({"/v1/messages", events({usage, usage}), kEvents}), 42'531U);
}

TEST(Usage, GeminisSubscriptionWrapsItsReply) {
  EXPECT_EQ(cost({"/v1internal:generateContent",
                  R"({"response":{"usageMetadata":{"promptTokenCount":3,"candidatesTokenCount":4}}})"}),
            4003U);
}

TEST(Prices, ThePolicysMostSpecificEntryWins) {
  Policy policy;
  policy.prices = {{"*", {1}}, {"gpt-*", {2}}, {"GPT-5*", {3}}, {"gpt-5", {4}}, {"gpt-5-m*", {5}}};
  EXPECT_EQ(input_price("llama", policy), 1U);
  EXPECT_EQ(input_price("gpt-4o", policy), 2U);
  EXPECT_EQ(input_price("gpt-5-nano", policy), 3U);
  EXPECT_EQ(input_price("gpt-5-2025-08-07", policy), 4U);
  EXPECT_EQ(input_price("gpt-5-mini", policy), 5U);
  EXPECT_EQ(input_price("claude-haiku-4-5", policy), 1'000'000U);
}

TEST(Prices, ALongPromptCostsMoreAndAFractionRoundsUp) {
  const Tariff pro = tariff_of({}, "gemini-2.5-pro");
  EXPECT_EQ(cost_of({.input = 200'000, .output = 1000}, pro), 260'000U);
  EXPECT_EQ(cost_of({.input = 400'000, .output = 1000}, pro), 1'015'000U);
  EXPECT_EQ(cost_of({.input = 1}, tariff_of({}, "text-embedding-3-small")), 1U);
  constexpr std::uint64_t kAll = UINT64_MAX;
  EXPECT_EQ(cost_of({kAll, kAll, kAll, kAll, kAll, kAll, Speed::priority}, {{kAll, kAll, kAll, kAll}}),
            kMaxCostMicros);
}

}  // namespace
}  // namespace blastwall::egress
