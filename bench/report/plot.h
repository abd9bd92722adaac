// Line plots with two logarithmic axes, as SVG. Any thread.
#pragma once

#include <string>
#include <vector>

namespace switchyard::bench {

struct Plot {
  struct Point {
    double x = 1;
    double y = 1;
  };
  struct Line {
    std::string name;
    std::vector<Point> points;
  };

  // The texts go into the markup as they are.
  std::string x_title;
  std::string y_title;
  std::string (*x_label)(double power_of_ten) = nullptr;
  std::vector<Line> lines;  // At most four, and at least one point in all.
};

// Such as 100, 1k or 10M.
std::string short_number(double number);
std::string as_svg(const Plot& plot);

}  // namespace switchyard::bench
