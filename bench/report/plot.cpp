#include "bench/report/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

namespace switchyard::bench {
namespace {

constexpr int kWidth = 760;
constexpr int kHeight = 380;
constexpr int kLeft = 70;
constexpr int kRight = kWidth - 45;
constexpr int kTop = 34;
constexpr int kBottom = kHeight - 50;
constexpr int kLegendStep = 90;
constexpr double kSmallest = 0.1;
// These stay apart for people who cannot tell red from green.
constexpr const char* kColours[] = {"#0072b2", "#009e73", "#e69f00", "#d55e00"};

// Whole powers of ten, laid between two pixels.
struct Axis {
  int from_pixel;
  int to_pixel;
  int lowest = INT_MAX;
  int highest = INT_MIN;

  static double exponent_of(double value) { return std::log10(std::max(value, kSmallest)); }
  void cover(double value) {
    lowest = std::min(lowest, static_cast<int>(std::floor(exponent_of(value))));
    highest = std::max({highest, lowest + 1, static_cast<int>(std::ceil(exponent_of(value)))});
  }
  double pixel_of(double value) const {
    return from_pixel +
           (to_pixel - from_pixel) * (exponent_of(value) - lowest) / (highest - lowest);
  }
};

std::string label(double x, double y, const char* anchor, const std::string& text,
                  const std::string& more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor,
                     more, text);
}

std::string grid_of(const Plot& plot, const Axis& across, const Axis& up) {
  std::string svg;
  for (int exponent = across.lowest; exponent <= across.highest; ++exponent) {
    const double value = std::pow(10, exponent);
    const double x = across.pixel_of(value);
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x, kTop, kBottom) +
           label(x, kBottom + 18, "middle", plot.x_label(value));
  }
  for (int exponent = up.lowest; exponent <= up.highest; ++exponent) {
    const double value = std::pow(10, exponent);
    const double y = up.pixel_of(value);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, y, kRight) +
           label(kLeft - 8, y + 4, "end", short_number(value));
  }
  return svg + label((kLeft + kRight) / 2.0, kHeight - 8, "middle", plot.x_title) +
         label(-(kTop + kBottom) / 2.0, 16, "middle", plot.y_title, " transform=\"rotate(-90)\"");
}

}  // namespace

std::string short_number(double number) {
  if (number >= 1e6) return fmt::format("{:g}M", number / 1e6);
  return number >= 1e3 ? fmt::format("{:g}k", number / 1e3) : fmt::format("{:g}", number);
}

std::string as_svg(const Plot& plot) {
  Axis across{kLeft, kRight};
  Axis up{kBottom, kTop};
  for (const Plot::Line& line : plot.lines) {
    for (const Plot::Point point : line.points) {
      across.cover(point.x);
      up.cover(point.y);
    }
  }
  std::string svg = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} by {}">)",
                                kWidth, kHeight, plot.y_title, plot.x_title) +
                    grid_of(plot, across, up);
  for (int number = 0; const Plot::Line& line : plot.lines) {
    const char* const colour = kColours[number];
    std::string corners;
    for (const Plot::Point point : line.points) {
      const double x = across.pixel_of(point.x);
      const double y = up.pixel_of(point.y);
      corners += fmt::format("{:.1f},{:.1f} ", x, y);
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", x, y, colour);
    }
    svg += fmt::format(R"(<polyline points="{}" stroke="{}"/>)", corners, colour) +
           label(kLeft + kLegendStep * number++, kTop - 14, "start", line.name,
                 fmt::format(R"( style="fill:{};font-weight:600")", colour));
  }
  return svg + "</svg>\n";
}

}  // namespace switchyard::bench
