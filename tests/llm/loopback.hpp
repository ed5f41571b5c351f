#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace kernhone {

// An HTTP server on a port of its own that gives each connection the next of its answers, and then the last
// again. With an empty answer it stays silent until the client leaves.
class Loopback {
 public:
  explicit Loopback(std::vector<std::string> answers) : answers_(std::move(answers)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, general, size) != 0 || getsockname(socket_, general, &size) != 0) {
      throw std::runtime_error("cannot bind to the loopback address");
    }
    port_ = ntohs(address.sin_port);
    // With no answers, the port is held but refuses connections.
    if (!answers_.empty() && listen(socket_, 16) == 0) {
      thread_ = std::jthread([this] { serve(); });
    }
  }
  Loopback(const Loopback&) = delete;
  Loopback& operator=(const Loopback&) = delete;
  ~Loopback() {
    shutdown(socket_, SHUT_RDWR);
    thread_ = {};
    close(socket_);
  }

  std::string url() const { return fmt::format("http://127.0.0.1:{}", port_); }

  std::vector<std::string> requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  static bool read_more(int client, std::string& text) {
    std::array<char, 4096> chunk{};
    const ssize_t count = read(client, chunk.data(), chunk.size());
    text.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return count > 0;
  }

  static bool is_whole(const std::string& request) {
    const std::size_t body = request.find("\r\n\r\n");
    return body != std::string::npos &&
           request.size() >= body + 4 + std::stoul(request.substr(request.find("Content-Length:") + 15));
  }

  void serve() {
    for (std::size_t count = 0;; ++count) {
      const int client = accept(socket_, nullptr, nullptr);
      if (client < 0) {
        return;
      }
      std::string request;
      while (!is_whole(request) && read_more(client, request)) {}
      {
        const std::scoped_lock lock(mutex_);
        requests_.push_back(request);
      }
      const std::string& answer = answers_[std::min(count, answers_.size() - 1)];
      send(client, answer.data(), answer.size(), MSG_NOSIGNAL);
      while (answer.empty() && read_more(client, request)) {}
      close(client);
    }
  }

  std::vector<std::string> answers_;
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_;
};

}  // namespace kernhone
