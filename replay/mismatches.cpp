#include "replay/mismatches.hpp"

#include <cmath>
#include <sstream>

namespace kernhone {
namespace {

// Fewer make no pattern.
constexpr std::size_t least_pattern = 3;

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-3 * std::abs(b); }

}  // namespace

double Mismatches::value(const Bytes& bytes, std::size_t index) const {
  return is_floating(lane_.kind) ? load_real(bytes, lane_, index)
                                 : static_cast<double>(load_integer(bytes, lane_, index));
}

void Mismatches::add_place(std::size_t index) {
  if (count_ == 0 || index != last_ + 1) {
    period_ = ++runs_ == 2 ? index - first_ : period_;
  }
  length_ += runs_ == 1 ? 1 : 0;
  periodic_ += period_ == 0 || (index - first_) % period_ < length_ ? 1 : 0;
  last_ = index;
  ++count_;
}

void Mismatches::add(std::size_t index, bool changed, double allowance) {
  if (count_ == 0) {
    first_ = index;
    allowed_ = allowance;
  }
  add_place(index);
  left_alone_ += changed ? 0 : 1;
  const double wanted = value(expected_, index);
  const double got = value(actual_, index);
  const double first_wanted = value(expected_, first_);
  const double first_got = value(actual_, first_);
  not_finite_ += std::isfinite(got) ? 0 : 1;
  zero_ += got == 0 ? 1 : 0;
  close_ += std::abs(got - wanted) < 10 * allowance ? 1 : 0;
  shifted_ += is_near(got - wanted, first_got - first_wanted) ? 1 : 0;
  scaled_ += is_near((got - wanted) / wanted, (first_got - first_wanted) / first_wanted) ? 1 : 0;
}

std::string Mismatches::places_text() const {
  if (runs_ == 1) {
    return ", with no gap";
  }
  const bool is_regular =
      runs_ >= least_pattern && periodic_ == count_ && (last_ - first_) / period_ < 2 * runs_;
  if (!is_regular) {
    return ", in " + std::to_string(runs_) + " separate runs";
  }
  return ", in runs of " + std::to_string(length_) + " that start " + std::to_string(period_) + " apart";
}

std::string Mismatches::values_text() const {
  const double wanted = value(expected_, first_);
  const double got = value(actual_, first_);
  std::ostringstream text;
  text.precision(4);
  if (not_finite_ == count_) {
    text << "; none of them is finite";
  } else if (zero_ == count_) {
    text << "; each is 0";
  } else if (close_ == count_) {
    text << "; each is within ten times the tolerance, so rounding may be the cause";
  } else if (shifted_ == count_) {
    text << "; each is off by " << got - wanted;
  } else if (scaled_ == count_) {
    text << "; each is " << got / wanted << " times the original's";
  }
  return text.str();
}

std::string Mismatches::describe(const std::string& name) const {
  const std::size_t base = lane_.offset / lane_.stride;
  std::ostringstream text;
  text.precision(lane_.size == 8 ? 17 : 9);
  text << "`" << name << "[" << base + first_ << "]" << lane_.path << "` is ";
  if (is_floating(lane_.kind)) {
    text << load_real(actual_, lane_, first_) << ", and the original gives "
         << load_real(expected_, lane_, first_);
    text.precision(2);
    text << " (tolerance " << allowed_ << ")";
  } else {
    text << load_integer(actual_, lane_, first_) << ", and the original gives "
         << load_integer(expected_, lane_, first_);
  }
  text << "; " << count_ << " of its " << lane_.count << " values differ";
  if (count_ > 1) {
    text << ", from index " << base + first_ << " to " << base + last_;
  }
  if (count_ >= least_pattern) {
    text << places_text() << values_text();
  }
  if (left_alone_ > 0) {
    text << "; the original leaves " << left_alone_ << " of those as they were";
  }
  return text.str();
}

}  // namespace kernhone
