#include "llm/stream.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "llm/providers.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Thinking is dropped as it comes, so it counts only here. A token takes some 300 bytes as an event.
constexpr std::size_t stream_limit = std::size_t{256} << 20;
constexpr std::size_t event_limit = 16 * reply_limit;

bool is_error(const Json& event) {
  const std::string reason = text_at(event, "/choices/0/finish_reason");
  return (event.contains("error") && !event["error"].is_null()) || text_at(event, "/object") == "error" ||
         reason == "error" || reason == "abort";
}

}  // namespace

bool Stream::take(std::string_view bytes) {
  taken_ += bytes.size();
  // Only the new bytes can hold a line's end.
  std::size_t from = unread_.size();
  unread_.append(bytes);
  if (has_lines_ || !trim(unread_).starts_with('{')) {
    std::size_t done = 0;
    for (std::size_t end = 0; !over_ && (end = unread_.find_first_of("\r\n", from)) != std::string::npos;) {
      read_line(std::string_view(unread_).substr(done, end - done));
      from = done = end + 1;
    }
    unread_.erase(0, done);
  }
  if (taken_ > stream_limit || unread_.size() > event_limit) {
    give_up();
  }
  return !over_;
}

void Stream::close() {
  const std::string rest = clean_text(std::exchange(unread_, ""));
  if (over_) {
    return;
  }
  if (trim(rest).starts_with('{')) {
    read_event(rest);
  } else {
    read_line(rest);
  }
}

void Stream::read_line(std::string_view line) {
  has_lines_ |= !trim(line).empty();
  if (line.starts_with("\xEF\xBB\xBF")) {
    line.remove_prefix(3);
  }
  if (line.starts_with("data:")) {
    read_event(trim(line.substr(5)));
  } else if (line.starts_with("error:")) {
    // Older versions of llama.cpp.
    error_ = trim(line.substr(6));
    over_ = true;
  }
}

void Stream::read_event(std::string_view data) {
  const Json event = Json::parse(data, nullptr, false);
  if (event.is_object()) {
    ended_ |= protocol_.read(event, reply_);
    from_ollama_ |= text_at(event, "/system_fingerprint") == "fp_ollama";
    if (is_error(event)) {
      error_ = data;
      over_ = true;
    }
  }
  // Nothing follows these, though a gateway may keep the connection open.
  if (data == "[DONE]" || text_at(event, "/type") == "message_stop") {
    ended_ = over_ = true;
  }
  if (reply_.text.size() > reply_limit) {
    give_up();
  }
}

void Stream::give_up() {
  reply_.text.erase(std::min(reply_.text.size(), reply_limit));
  reply_.truncated = ended_ = over_ = true;
}

// Ollama drops what does not fit and says nothing. The count then stops within a few tokens of the context's
// size, or of half that, and is too small for the text: a token stands for 3 to 4 bytes of ours. A small
// count alone proves nothing, since some servers leave out what they had cached.
bool Stream::prompt_was_cut(std::size_t bytes) const {
  if (reply_.input_tokens < 1000) {
    return false;
  }
  constexpr std::size_t slack = 8;
  const auto tokens = static_cast<std::size_t>(reply_.input_tokens);
  const auto near_multiple_of = [&](std::size_t step) { return (tokens + slack) % step <= 2 * slack; };
  if (from_ollama_) {
    return (near_multiple_of(512) || near_multiple_of(500)) && 2 * bytes > 9 * tokens;
  }
  return near_multiple_of(std::bit_floor(tokens + slack)) && bytes > 6 * tokens;
}

}  // namespace kernhone
