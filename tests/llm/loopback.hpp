#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace kernhone {

// The bytes of an HTTP response, and how they are sent.
struct Served {
  std::string bytes;
  // The size of each write, or 0 for one, and the seconds between two.
  std::size_t piece = 0;
  double gap = 0;
  // Whether to stay silent afterwards until the client leaves, rather than close the connection.
  bool hold = false;
};

// An HTTP server on a port of its own, with a thread for each connection.
class Loopback {
 public:
  // Takes the whole request, head and body. Several threads may call it at once.
  using Handler = std::function<Served(const std::string& request)>;

  // With no handler, the port is held but refuses connections.
  explicit Loopback(Handler handler) : handler_(std::move(handler)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, general, size) != 0 || getsockname(socket_, general, &size) != 0) {
      throw std::runtime_error("cannot bind to the loopback address");
    }
    port_ = ntohs(address.sin_port);
    if (handler_ && listen(socket_, 64) == 0) {
      thread_ = std::jthread([this] { accept_all(); });
    }
  }
  Loopback(const Loopback&) = delete;
  Loopback& operator=(const Loopback&) = delete;
  ~Loopback() {
    shutdown(socket_, SHUT_RDWR);
    thread_ = {};
    close(socket_);
  }

  // Gives each request the next of the answers, and then the last again.
  static Handler in_turn(std::vector<Served> answers) {
    return [answers = std::move(answers), count = std::make_shared<std::atomic<std::size_t>>(0)](
               const std::string&) { return answers.at(std::min((*count)++, answers.size() - 1)); };
  }

  int port() const { return port_; }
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
    const std::size_t length = request.find("Content-Length:");
    return body != std::string::npos &&
           (length > body || request.size() >= body + 4 + std::stoul(request.substr(length + 15, 20)));
  }

  void accept_all() {
    std::vector<int> clients;
    std::vector<std::jthread> threads;
    for (int client = 0;
         (client = TEMP_FAILURE_RETRY(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC))) >= 0;) {
      clients.push_back(client);
      threads.emplace_back([this, client] {
        serve(client);
        shutdown(client, SHUT_RDWR);
      });
    }
    for (std::size_t i = 0; i < clients.size(); ++i) {
      shutdown(clients[i], SHUT_RDWR);
      threads[i].join();
      close(clients[i]);
    }
  }

  void serve(int client) {
    const int on = 1;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::string request;
    while (!is_whole(request)) {
      if (!read_more(client, request)) {
        return;
      }
    }
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
    }
    const Served served = handler_(request);
    for (std::string_view left = served.bytes; !left.empty();) {
      const std::string_view piece = served.piece == 0 ? left : left.substr(0, served.piece);
      const ssize_t count = send(client, piece.data(), piece.size(), MSG_NOSIGNAL);
      if (count <= 0) {
        return;
      }
      left.remove_prefix(static_cast<std::size_t>(count));
      std::this_thread::sleep_for(std::chrono::duration<double>(served.gap));
    }
    while (served.hold && read_more(client, request)) {}
  }

  Handler handler_;
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_;
};

}  // namespace kernhone
