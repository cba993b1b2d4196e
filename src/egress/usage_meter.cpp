#include "egress/usage_meter.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/proc_reading.hpp"
#include "egress/json_scanner.hpp"
#include "egress/prices.hpp"
#include "egress/reported_usage.hpp"

namespace blastwall::egress {
namespace {

using Value = JsonScanner::Value;

constexpr std::uint64_t kTextBytesPerToken = 4;
constexpr std::uint64_t kMediaBytesPerToken = 1000;
constexpr std::uint64_t kAttachmentTokens = 1600;
/// A provider refuses a longer prompt.
constexpr std::uint64_t kMaxPromptTokens = 2 * kMillion;
/// What a request whose reply comes later is taken to write, if it sets no limit.
constexpr std::uint64_t kUnlimitedReplyTokens = 32'000;

/// What an endpoint that isn't known costs is told by its reply.
enum class Endpoint { free, generation, unknown };

Endpoint endpoint_of(std::string_view method, std::string_view path) {
  if (uppercase(method) != "POST") return Endpoint::free;
  const auto segments = split(path, '/');
  if (segments.empty()) return Endpoint::unknown;
  const std::string_view action = segments.back().substr(segments.back().rfind(':') + 1);
  if (is_one_of(action, {"messages", "completions", "responses", "compact", "embeddings", "generations",
                         "edits", "speech", "transcriptions", "translations", "interactions", "batches",
                         "generateContent", "streamGenerateContent", "batchGenerateContent", "embedContent",
                         "batchEmbedContents", "predict"})) {
    return contains(segments, "threads") ? Endpoint::unknown : Endpoint::generation;
  }
  // Changing or cancelling a stored reply returns its usage once more.
  const bool is_stored = action == "cancel" || action.starts_with("chatcmpl-");
  const bool is_free =
      is_one_of(action, {"count_tokens", "input_tokens", "countTokens", "files", "moderations"});
  return is_stored || is_free ? Endpoint::free : Endpoint::unknown;
}

/// Gemini's paths end in models/NAME:ACTION.
std::string_view model_in(std::string_view path) {
  const std::string_view last = path.substr(path.rfind('/') + 1);
  const bool names_model = last.find(':') != std::string_view::npos && last.size() + 1 < path.size();
  return names_model ? last.substr(0, last.rfind(':')) : std::string_view();
}

std::string_view last_key(std::string_view path) { return path.substr(path.rfind('.') + 1); }

std::uint64_t estimated_tokens(const Value& value) {
  const std::uint64_t as_text = (value.size + kTextBytesPerToken - 1) / kTextBytesPerToken;
  if (as_text <= kAttachmentTokens) return as_text;
  const bool is_encoded =
      is_one_of(last_key(value.path), {"data", "url", "image_url", "file_data", "result"}) &&
      value.text.find(' ') == std::string_view::npos;
  return is_encoded ? kAttachmentTokens : as_text;
}

/// The request's model, and an estimate of its prompt.
class Request : JsonScanner::Listener {
 public:
  void scan(std::string_view part) {
    if (size_ == 0) is_form_ = part.starts_with('-');
    size_ += part.size();
    if (is_form_) {
      scan_form(part);
    } else {
      scanner_.scan(part);
    }
  }

  const std::string& model() const { return model_; }

  std::uint64_t tokens() const {
    // The size alone decides for a form, and for a body that the client compressed.
    return std::min(tokens_ > 0 ? tokens_ : size_ / kMediaBytesPerToken, kMaxPromptTokens);
  }

  /// The most that a batch or a background response may write. Its count never passes the proxy, or does so
  /// only if the program asks for the result.
  std::uint64_t deferred_output() const {
    return std::min(deferred_ + (is_background_ ? limit_.value_or(kUnlimitedReplyTokens) : 0), kMaxTokens);
  }

 private:
  void on_object_end(std::string_view path) override {
    if (!is_one_of(path, {"requests.params", "batch.input_config.requests.requests.request",
                          "batch.inputConfig.requests.requests.request"}))
      return;
    deferred_ = std::min(deferred_ + std::exchange(limit_, {}).value_or(kUnlimitedReplyTokens), kMaxTokens);
  }

  void on_value(const Value& value) override {
    is_background_ |= value.path == "background" && value.text == "true";
    if (is_one_of(value.path, {"max_output_tokens", "requests.params.max_tokens"}) ||
        (is_one_of(last_key(value.path), {"max_output_tokens", "maxOutputTokens"}) &&
         is_one_of(last_key(value.path.substr(0, value.path.rfind('.'))),
                   {"generation_config", "generationConfig"}))) {
      const std::uint64_t stated = number_after(value.text, "");
      if (stated > 0) limit_ = std::min(std::max(limit_.value_or(0), stated), kMaxTokens);
    }
    if (value.is_string && is_one_of(value.path, {"model", "requests.params.model"})) {
      model_ = value.text;
    } else {
      tokens_ += value.is_string ? estimated_tokens(value) : 1;
    }
  }

  void scan_form(std::string_view part) {
    constexpr std::string_view kField = "; name=\"model\"\r\n\r\n";
    constexpr std::size_t kOverlap = 128;
    if (!model_.empty()) return;
    form_.append(part);
    if (const std::size_t field = form_.find(kField); field != std::string::npos) {
      const std::string rest = form_.substr(field + kField.size(), kOverlap - kField.size());
      if (const std::size_t end = rest.find('\r'); end != std::string::npos) model_ = rest.substr(0, end);
    }
    form_.erase(0, form_.size() - std::min(form_.size(), kOverlap));
  }

  JsonScanner scanner_{*this};
  std::string model_;
  std::string form_;
  std::uint64_t size_ = 0;
  std::uint64_t tokens_ = 0;
  std::optional<std::uint64_t> limit_;  ///< On the output of the request at hand.
  std::uint64_t deferred_ = 0;
  bool is_form_ = false;
  bool is_background_ = false;
};

/// The reply's model and usage, and an estimate of what the model wrote after the last count.
class Reply : JsonScanner::Listener {
 public:
  void set_content_type(std::string_view content_type) {
    const std::string type = lowercase(content_type);
    is_media_ =
        !type.empty() && !matches_wildcard("*json*", type) && !matches_wildcard("*event-stream*", type);
  }

  void scan(std::string_view part) {
    if (is_media_) {
      media_size_ += part.size();
    } else {
      scanner_.scan(part);
    }
  }

  const std::string& model() const { return model_; }
  bool shows_generation() const { return has_input_count_ || has_output_count_ || uncounted_ > 0; }

  Tokens tokens(std::uint64_t estimated_input, std::uint64_t deferred_output) const {
    Tokens tokens = usage_.tokens();
    if (!has_input_count_) tokens.input = estimated_input;
    if (!document_has_output_count_) tokens.output += uncounted_ + written_tokens(scanner_.unfinished());
    tokens.output += media_size_ / kMediaBytesPerToken;
    if (usage_.tokens().output == 0) tokens.output = std::max(tokens.output, deferred_output);
    return tokens;
  }

 private:
  static std::uint64_t written_tokens(const Value& value) {
    const std::string_view root = value.path.substr(0, value.path.find('.'));
    const bool is_written = value.is_string &&
                            is_one_of(root, {"content", "delta", "choices", "output", "candidates"}) &&
                            !is_one_of(last_key(value.path),
                                       {"type", "role", "id", "status", "signature", "thoughtSignature",
                                        "encrypted_content", "finish_reason", "finishReason", "stop_reason"});
    return is_written ? estimated_tokens(value) : 0;
  }

  void on_value(const Value& value) override {
    if (value.is_string && is_one_of(value.path, {"model", "message.model", "response.model", "modelVersion",
                                                  "response.modelVersion", "interaction.model"})) {
      model_ = value.text;
    }
    uncounted_ += written_tokens(value);
    const auto taken = usage_.take(value);
    if (taken == ReportedUsage::Taken::input) has_input_count_ = true;
    if (taken == ReportedUsage::Taken::output) has_output_count_ = document_has_output_count_ = true;
  }

  void on_object_end(std::string_view path) override { usage_.end_object(path); }

  void on_document_end() override {
    usage_.end_document();
    if (document_has_output_count_) uncounted_ = 0;
    document_has_output_count_ = false;
  }

  JsonScanner scanner_{*this};
  ReportedUsage usage_;
  std::string model_;
  std::uint64_t uncounted_ = 0;
  std::uint64_t media_size_ = 0;
  bool is_media_ = false;
  bool has_input_count_ = false;
  bool has_output_count_ = false;
  bool document_has_output_count_ = false;
};

}  // namespace

struct UsageMeter::State {
  State(const Policy& run_policy, std::string_view method, std::string_view path)
      : policy(run_policy),
        endpoint(endpoint_of(method, path)),
        is_audio(path.find("/audio/") != std::string_view::npos),
        path_model(model_in(path)),
        model(path_model),
        tariff(tariff_of(policy, model)) {}

  void update_tariff() {
    const std::string& asked = path_model.empty() ? request.model() : path_model;
    const std::string& named = reply.model().empty() ? asked : reply.model();
    if (named == model) return;
    model = named;
    tariff = tariff_of(policy, model);
  }

  const Policy& policy;
  Endpoint endpoint;
  bool is_audio;
  std::string path_model;
  std::string model;
  Tariff tariff;
  Request request;
  Reply reply;
};

UsageMeter::UsageMeter(const Policy& policy, std::string_view method, std::string_view target)
    : state_(std::make_unique<State>(policy, method, target.substr(0, target.find_first_of("?#")))) {}

UsageMeter::~UsageMeter() = default;

void UsageMeter::on_request_body(std::string_view part) {
  if (state_->endpoint == Endpoint::free) return;
  state_->request.scan(part);
  state_->update_tariff();
}

void UsageMeter::on_reply_head(int status, std::string_view content_type) {
  if (status >= 300) state_->endpoint = Endpoint::free;
  // Only a transcript is plain text that the model wrote. Any other is JSON with a careless label.
  const bool is_mislabelled = !state_->is_audio && lowercase(content_type).starts_with("text/plain");
  state_->reply.set_content_type(is_mislabelled ? "" : content_type);
}

void UsageMeter::on_reply_body(std::string_view part) {
  if (state_->endpoint == Endpoint::free) return;
  state_->reply.scan(part);
  state_->update_tariff();
}

std::uint64_t UsageMeter::cost_micros() const {
  const State& state = *state_;
  if (state.endpoint == Endpoint::free) return 0;
  if (state.endpoint == Endpoint::unknown && !state.reply.shows_generation()) return 0;
  return cost_of(state.reply.tokens(state.request.tokens(), state.request.deferred_output()), state.tariff);
}

}  // namespace blastwall::egress
