#include "llm/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Clock = std::chrono::steady_clock;
using Ending = HttpResponse::Ending;

constexpr std::size_t body_limit = std::size_t{16} << 20;
constexpr long connect_seconds = 30;
constexpr int poll_milliseconds = 50;

double seconds_since(Clock::time_point then) {
  return std::chrono::duration<double>(Clock::now() - then).count();
}

std::size_t append_to(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  std::string& body = *static_cast<std::string*>(target);
  body.append(bytes, count);
  return body.size() <= body_limit ? count : 0;
}

int note_connection(void* connected, char* /*to*/, char* /*from*/, int /*to_port*/, int /*from_port*/) {
  *static_cast<bool*>(connected) = true;
  return CURL_PREREQFUNC_OK;
}

// A child that inherited the socket would keep it open, and the service would go on writing a reply that was
// given up.
curl_socket_t open_socket(void* /*data*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) : request_(request) {
    if (!easy_ || !multi_) {
      throw Error("libcurl cannot start");
    }
    for (const std::string& header : request.headers) {
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    }
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "kernhone");
    set(CURLOPT_WRITEFUNCTION, append_to);
    set(CURLOPT_WRITEDATA, &response_.body);
    set(CURLOPT_PREREQFUNCTION, note_connection);
    set(CURLOPT_PREREQDATA, &connected_);
    set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise a transfer that is stopped waits for the look-up of its host's name.
    set(CURLOPT_QUICK_EXIT, 1L);
#endif
    if (!request.body.empty()) {
      set(CURLOPT_POSTFIELDS, request.body.c_str());
    }
    if (request.direct) {
      set(CURLOPT_PROXY, "");
    }
    curl_multi_add_handle(multi_.get(), easy_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  HttpResponse finish() {
    while (within_limits() && advance()) {
      curl_multi_poll(multi_.get(), nullptr, 0, poll_milliseconds, nullptr);
    }
    if (!connected_ && response_.ending != Ending::stopped) {
      response_.ending = Ending::unreachable;
      response_.status = number(CURLINFO_HTTP_CONNECTCODE);
      if (response_.status >= 300) {
        response_.failure = fmt::format("the proxy answers with HTTP {}", response_.status);
      }
    }
    response_.retry_after = retry_after();
    return std::move(response_);
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  template <class T = long>
  T number(CURLINFO what) const {
    T value = 0;
    curl_easy_getinfo(easy_.get(), what, &value);
    return value;
  }

  bool end(Ending ending, std::string failure) {
    response_.ending = ending;
    response_.failure = std::move(failure);
    return false;
  }

  bool within_limits() {
    if (request_.stop.stop_requested()) {
      return end(Ending::stopped, "it was stopped");
    }
    if (begun_ && seconds_since(began_) > request_.time_limit) {
      return end(Ending::timed_out, "no whole reply came within " + duration_text(request_.time_limit));
    }
    const double patience =
        std::min(request_.time_limit, begun_ ? request_.stall_limit : request_.first_byte_limit);
    return seconds_since(heard_) <= patience ||
           end(Ending::stalled, "nothing came for " + duration_text(patience));
  }

  // False once the transfer is over. `take` is called from here, since nothing may be thrown through libcurl.
  bool advance() {
    const std::size_t had = response_.body.size();
    int running = 0;
    if (const CURLMcode code = curl_multi_perform(multi_.get(), &running); code != CURLM_OK) {
      return end(Ending::cut, curl_multi_strerror(code));
    }
    response_.status = number(CURLINFO_RESPONSE_CODE);
    if (response_.body.size() > had) {
      begun_ = true;
      heard_ = Clock::now();
      if (request_.take && response_.status < 300 && !request_.take(std::exchange(response_.body, ""))) {
        return false;
      }
    }
    int left = 0;
    const CURLMsg* done = curl_multi_info_read(multi_.get(), &left);
    if (done != nullptr && done->data.result != CURLE_OK) {
      return end(Ending::cut, curl_easy_strerror(done->data.result));
    }
    return running > 0;
  }

  double retry_after() const {
    curl_header* header = nullptr;
    if (curl_easy_header(easy_.get(), "retry-after-ms", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
      return std::strtod(header->value, nullptr) / 1000;
    }
    return static_cast<double>(number<curl_off_t>(CURLINFO_RETRY_AFTER));
  }

  const HttpRequest& request_;
  HttpResponse response_;
  bool connected_ = false;
  bool begun_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point heard_ = began_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{curl_slist_append(nullptr, "Expect:"),
                                                                       curl_slist_free_all};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

HttpResponse http_send(const HttpRequest& request) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) {
    throw Error("libcurl cannot start");
  }
  return Transfer(request).finish();
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || contains("-._~", {&c, 1});
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string url_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escape = text.size() >= 3 && text[0] == '%' &&
                        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded.push_back(escape ? static_cast<char>(byte) : text[0]);
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

}  // namespace kernhone
