#pragma once

#include <string>

namespace kernhone {

// The most bytes of one that a message quotes.
constexpr std::size_t longest_complaint = 1000;

// What a service means by an error. Their statuses disagree, so its words count first.
struct Complaint {
  enum class Kind {
    // Another attempt may do better.
    passing,
    // This request, as it was written, will never be answered.
    refused,
    overflow,
    // No request gets past these.
    wrong_key,
    wrong_name,
    wrong_proxy,
    no_credit,
  };

  Kind kind = Kind::passing;
  // The service's own, which may quote a key.
  std::string words;
};

// `status` is 0 for an error that came as an event in a stream.
Complaint complaint_of(long status, const std::string& body);

}  // namespace kernhone
