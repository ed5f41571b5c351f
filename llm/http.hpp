#pragma once

#include <string>
#include <vector>

namespace kernhone {

struct HttpResponse {
  enum class Ending { whole, unreachable, timed_out, cut };

  Ending ending = Ending::whole;
  // libcurl's words for any other ending than `whole`.
  std::string failure;
  long status = 0;
  std::string body;
  // The seconds that the server asks us to wait, or 0.
  double retry_after = 0;
};

// Follows no redirect, which would take the headers' key to another host. Obeys the proxy variables.
HttpResponse http_post(const std::string& url, const std::vector<std::string>& headers,
                       const std::string& body, double time_limit);

}  // namespace kernhone
