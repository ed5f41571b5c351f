#include "report/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kernhone {
namespace {

// The drawn area, inside a picture of 480 by 260.
constexpr double left = 52;
constexpr double right = 468;
constexpr double top = 12;
constexpr double bottom = 218;

struct Axis {
  double least = 1;
  double most = 10;
  bool is_logarithmic = true;

  double share(double value) const {
    return is_logarithmic ? std::log(value / least) / std::log(most / least)
                          : (value - least) / (most - least);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (double decade = std::pow(10, std::floor(std::log10(is_logarithmic ? least : most / 4)));
         decade <= most; decade *= 10) {
      for (const double step : {1, 2, 5}) {
        values.insert(values.end(), step == 1 || most < 200 * least || !is_logarithmic ? 1 : 0,
                      step * decade);
      }
    }
    if (!is_logarithmic) {
      const double step =
          std::max(*std::ranges::find_if(values, [&](double each) { return 6 * each >= most; }), 1.0);
      values.assign(static_cast<std::size_t>(most / step) + 1, 0);
      std::ranges::generate(values, [&, count = 0]() mutable { return step * count++; });
    }
    std::erase_if(values, [&](double value) { return value < least || value > most; });
    return values;
  }
};

class Plot {
 public:
  Plot(Axis across, Axis up) : across_(across), up_(up) {}

  double x(double value) const { return left + across_.share(value) * (right - left); }
  double y(double value) const { return bottom - up_.share(value) * (bottom - top); }

  // Many marks in one element, as a browser is slow with thousands of elements.
  static std::string mark(double at_x, double at_y) { return fmt::format("M{:.1f} {:.1f}h0", at_x, at_y); }
  void path(std::string_view style, const std::string& steps) {
    svg_ += fmt::format("<path class=\"{}\" d=\"{}\"/>", style, steps);
  }
  void label(double at_x, double at_y, std::string_view anchor, const std::string& text) {
    svg_ +=
        fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>", at_x, at_y, anchor, text);
  }

  void axes(const char* across, const char* unit) {
    for (const double value : across_.ticks()) {
      path("grid", fmt::format("M{:.1f} {}V{}", x(value), top, bottom));
      label(x(value), bottom + 16, "middle", fmt::format("{:g}", value));
    }
    for (const double value : up_.ticks()) {
      path("grid", fmt::format("M{} {:.1f}H{}", left, y(value), right));
      label(left - 6, y(value) + 4, "end", fmt::format("{:g}{}", value, unit));
    }
    label((left + right) / 2, bottom + 36, "middle", across);
  }

  std::string figure(std::string_view name, std::string_view caption_html) const {
    return fmt::format(
        "<figure><svg viewBox=\"0 0 480 260\" role=img "
        "aria-label=\"{}\">{}</svg><figcaption>{}</figcaption></figure>\n",
        name, svg_, caption_html);
  }

 private:
  Axis across_;
  Axis up_;
  std::string svg_;
};

}  // namespace

std::string search_plot(const std::vector<Attempt>& attempts) {
  std::size_t count = 0;
  Axis up{0.8, 1.25};
  for (const Attempt& attempt : attempts) {
    count += attempt.trials.size();
    for (const Trial& trial : attempt.trials) {
      const double speedup = trial.passed() && trial.timing.speedup() > 0 ? trial.timing.speedup() : 1;
      up = {std::min(up.least, speedup / 1.4), std::max(up.most, speedup * 1.25)};
    }
  }
  Plot plot({0, static_cast<double>(count + 1), false}, up);
  plot.axes("trial", "x");
  std::map<std::string_view, std::string> marks;
  std::string best_line = fmt::format("M{} {:.1f}", left, plot.y(1));
  double best = 1;
  double number = 0;
  for (const Attempt& attempt : attempts) {
    for (const Trial& trial : attempt.trials) {
      const double x = plot.x(++number);
      const double speedup = trial.passed() ? trial.timing.speedup() : 0;
      const bool holds = speedup > 0 && attempt.standing().passed();
      marks[holds ? origin_name(attempt.proposal.origin) : "failed"] +=
          Plot::mark(x, speedup > 0 ? plot.y(speedup) : bottom);
      if (holds && speedup > best) {
        best = speedup;
        best_line += fmt::format("H{:.1f}V{:.1f}", x, plot.y(best));
      }
    }
  }
  plot.path("line", fmt::format("{}H{}", best_line, right));
  std::string legend;
  for (const auto& [kind, steps] : marks) {
    plot.path(fmt::format("mark {}", kind), steps);
    legend += fmt::format(" <span class={0}>●</span>&nbsp;{0}", kind);
  }
  return count == 0 ? "" : plot.figure("The search", "The search, and its best so far:" + legend);
}

std::string roofline_plot(const Bottleneck& original, double original_seconds, double patched_seconds) {
  if (original.bytes <= 0 || original.bandwidth <= 0 || original.operation_rate <= 0 ||
      original_seconds <= 0) {
    return "";
  }
  constexpr double giga = 1e9;
  // A kernel with no arithmetic is drawn far down the slope, where only its share of the bandwidth shows.
  const bool computes = original.operations > 0;
  const double operations = computes ? original.operations : original.bytes / 100;
  const double intensity = operations / original.bytes;
  const double ridge = original.operation_rate / original.bandwidth;
  const double before = operations / original_seconds / giga;
  const double after = patched_seconds > 0 ? operations / patched_seconds / giga : before;
  const Axis across{std::min(intensity, ridge) / 8, std::max(intensity, ridge) * 8};
  const auto roof = [&](double at) {
    return std::min(at * original.bandwidth, original.operation_rate) / giga;
  };
  Plot plot(across,
            {std::min({before, after, roof(across.least)}) / 2, std::max({before, after, roof(ridge)}) * 2});
  plot.axes("operations a byte", "");
  plot.path("line", fmt::format("M{} {:.1f}L{:.1f} {:.1f}H{}", left, plot.y(roof(across.least)),
                                plot.x(ridge), plot.y(roof(ridge)), right));
  plot.path("mark large failed", Plot::mark(plot.x(intensity), plot.y(before)));
  std::string caption = fmt::format(
      "Roofline{}: <span class=failed>●</span>&nbsp;the original reaches {:.1f}% of its roof",
      computes ? ", in GFLOP/s" : " (it has no floating-point arithmetic)", 100 * before / roof(intensity));
  if (patched_seconds > 0) {
    plot.path("mark large model", Plot::mark(plot.x(intensity), plot.y(after)));
    caption +=
        fmt::format(", and <span class=model>●</span>&nbsp;the patch {:.0f}%", 100 * after / roof(intensity));
  }
  return plot.figure("Roofline", caption + ". The work is the original's, as counted from a sample.");
}

}  // namespace kernhone
