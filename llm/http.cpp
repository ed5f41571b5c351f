#include "llm/http.hpp"

#include <curl/curl.h>

#include <cstdlib>
#include <memory>

#include "support/error.hpp"

namespace kernhone {
namespace {

constexpr std::size_t body_limit = std::size_t{256} << 20;
constexpr long connect_seconds = 30;

std::size_t append_to(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  std::string& body = *static_cast<std::string*>(target);
  body.append(bytes, count);
  return body.size() <= body_limit ? count : 0;
}

double retry_after(CURL* curl) {
  curl_header* header = nullptr;
  if (curl_easy_header(curl, "retry-after-ms", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
    return std::strtod(header->value, nullptr) / 1000;
  }
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  return static_cast<double>(seconds);
}

HttpResponse::Ending ending_of(CURL* curl, CURLcode code) {
  if (code == CURLE_OK) {
    return HttpResponse::Ending::whole;
  }
  long sent = 0;
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
  if (sent == 0) {
    return HttpResponse::Ending::unreachable;
  }
  return code == CURLE_OPERATION_TIMEDOUT ? HttpResponse::Ending::timed_out : HttpResponse::Ending::cut;
}

}  // namespace

HttpResponse http_post(const std::string& url, const std::vector<std::string>& headers,
                       const std::string& body, double time_limit) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  if (started != CURLE_OK || curl == nullptr) {
    throw Error("libcurl cannot start");
  }
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list(curl_slist_append(nullptr, "Expect:"),
                                                                   curl_slist_free_all);
  for (const std::string& header : headers) {
    list.reset(curl_slist_append(list.release(), header.c_str()));
  }

  HttpResponse response;
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "kernhone");
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(time_limit * 1000));

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  response.ending = ending_of(curl, code);
  response.failure = code == CURLE_OK ? "" : curl_easy_strerror(code);
  response.retry_after = retry_after(curl);
  return response;
}

}  // namespace kernhone
