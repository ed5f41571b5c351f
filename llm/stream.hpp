#pragma once

#include <string>
#include <string_view>

#include "llm/protocol.hpp"

namespace kernhone {

// Builds a Reply from server-sent events, in whatever pieces they come. Some servers ignore `stream` and send
// one object, which it reads too.
class Stream {
 public:
  explicit Stream(const Protocol& protocol) : protocol_(protocol) {}

  // Returns whether more is wanted.
  bool take(std::string_view bytes);
  // Reads what is left when no more will come.
  void close();

  const Reply& reply() const { return reply_; }
  // Whether the reply reached its end, or a limit on its length.
  bool ended() const { return ended_; }
  // The event that reported an error, or "".
  const std::string& error() const { return error_; }
  // Whether the count of input tokens shows that the server dropped part of a prompt of this many bytes.
  bool prompt_was_cut(std::size_t bytes) const;

 private:
  void read_line(std::string_view line);
  void read_event(std::string_view data);
  void give_up();

  const Protocol& protocol_;
  Reply reply_;
  std::string unread_;
  std::string error_;
  std::size_t taken_ = 0;
  bool has_lines_ = false;
  bool ended_ = false;
  bool over_ = false;
  bool from_ollama_ = false;
};

}  // namespace kernhone
