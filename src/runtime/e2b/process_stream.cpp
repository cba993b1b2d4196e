#include "runtime/e2b/process_stream.hpp"

#include <limits>

#include "base/base64.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace blastwall::e2b {
namespace {

constexpr std::size_t kHeadBytes = 5;
constexpr char kLastFrame = 2;

std::size_t length_in(std::string_view head) {
  std::size_t length = 0;
  for (const char byte : head.substr(1, kHeadBytes - 1))
    length = length << 8U | static_cast<unsigned char>(byte);
  return length;
}

Result<std::string> bytes_of(const Json& data, const char* name) {
  if (!data.contains(name)) return {};
  auto bytes = data[name].is_string() ? from_base64(text_at(data, name)) : std::nullopt;
  if (!bytes) return fail("E2B sent output that is not base64");
  return std::move(*bytes);
}

}  // namespace

std::string framed(std::string_view message) {
  std::string frame(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(message.size() >> shift);
  return frame.append(message);
}

std::string ProcessStream::take(std::string_view bytes) {
  std::string output;
  const auto fill_to = [&](std::size_t size) {
    const std::string_view part = bytes.substr(0, size - std::min(size, frame_.size()));
    frame_ += part;
    bytes.remove_prefix(part.size());
    return frame_.size() >= size;
  };
  while (!is_over_ && fill_to(kHeadBytes)) {
    const std::size_t length = length_in(frame_);
    if (frame_[0] != 0 && frame_[0] != kLastFrame) {
      end("E2B sent a frame that is compressed or of no known kind");
    } else if (length > kLargestFrame) {
      end(concat("E2B sent a frame of ", std::to_string(length), " bytes, and the limit is ",
                 std::to_string(kLargestFrame)));
    } else if (fill_to(kHeadBytes + length)) {
      const Result<> taken =
          take_frame(frame_[0] == kLastFrame, std::string_view{frame_}.substr(kHeadBytes), output);
      if (!taken) end(taken.error().message);
      frame_.clear();
    } else {
      break;
    }
  }
  return output;
}

void ProcessStream::end(std::string cause) {
  ending_ = std::move(cause);
  is_over_ = true;
}

Result<> ProcessStream::take_frame(bool is_last, std::string_view text, std::string& output) {
  const Result<Json> message = parse_json(text);
  if (!message || !message->is_object()) return fail("E2B sent a frame that is no JSON object");
  if (const Json& error = member_at(*message, "error"); is_last && !error.is_null())
    return fail(concat("E2B reports an error: ", text_at(error, "code"), ": ", text_at(error, "message")));
  if (is_last) return fail("E2B closed the stream without saying how the agent ended");

  const Json& event = member_at(*message, "event");
  if (const Json& start = member_at(event, "start"); event.contains("start")) {
    const Json& pid = member_at(start, "pid");
    if (pid_ || !pid.is_number_unsigned() ||
        pid.get<std::uint64_t>() > std::numeric_limits<std::uint32_t>::max())
      return fail("E2B told of a start that makes no sense");
    pid_ = pid.get<std::uint32_t>();
  } else if (const Json& data = member_at(event, "data"); event.contains("data")) {
    BW_TRY(const std::string normal, bytes_of(data, "stdout"));
    BW_TRY(const std::string errors, bytes_of(data, "stderr"));
    output += normal;
    error_output_.append(errors, 0, kMostErrorOutput - error_output_.size());
  } else if (const Json& ended = member_at(event, "end"); event.contains("end")) {
    const std::string_view status = text_at(ended, "status");
    end(concat("the agent ended", status.empty() ? "" : " with ", status));
  }
  return {};
}

}  // namespace blastwall::e2b
