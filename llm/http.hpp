#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  // A GET if it is empty, and otherwise a POST.
  std::string body;
  // In seconds: for all of it, for the wait for the body's first byte, and for each wait after that.
  double time_limit = 0;
  double first_byte_limit = 0;
  double stall_limit = 0;
  // Whether to ignore the proxy variables.
  bool direct = false;
  std::stop_token stop;
  // If set, it takes the body of a 2xx response as it comes, and returns whether it wants more.
  std::function<bool(std::string_view)> take;
};

struct HttpResponse {
  // `timed_out` had begun to come. `stalled` fell silent, or never began.
  enum class Ending { whole, unreachable, timed_out, stalled, cut, stopped };

  Ending ending = Ending::whole;
  // A clause on any other ending than `whole`. It quotes no address.
  std::string failure;
  // A proxy's, if it refused to open a tunnel.
  long status = 0;
  std::string body;
  // The seconds that the server asks us to wait, or 0.
  double retry_after = 0;
};

// Follows no redirect, which would take the headers' key to another host.
HttpResponse http_send(const HttpRequest& request);

// With %XX for each byte that means something in a URL, and back.
std::string url_encoded(std::string_view text);
std::string url_decoded(std::string_view text);

}  // namespace kernhone
