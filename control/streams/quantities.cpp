#include "control/streams/quantities.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "control/config/values.h"

namespace switchyard {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// In `shape`, 0 stands for a digit, T for what may part a date from its time, and + for a sign.
bool starts_in_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char byte) {
           switch (wanted) {
             case '0': return is_digit(byte);
             case 'T': return byte == 'T' || byte == 't' || byte == ' ';
             case '+': return byte == '+' || byte == '-';
             default: return byte == wanted;
           }
         });
}

int two_digits(std::string_view text, std::size_t at) {
  return (text[at] - '0') * 10 + text[at + 1] - '0';
}

std::chrono::milliseconds take_fraction(std::string_view& text) {
  if (!starts_in_shape(text, ".0")) return {};
  text.remove_prefix(1);
  int thousandths = 0;
  for (int worth = 100; starts_in_shape(text, "0"); worth /= 10, text.remove_prefix(1))
    thousandths += (text[0] - '0') * worth;
  return std::chrono::milliseconds(thousandths);
}

// How far it is ahead of UTC.
std::optional<std::chrono::minutes> parse_zone(std::string_view text) {
  if (text == "Z" || text == "z") return std::chrono::minutes(0);
  const std::string_view shape = text.find(':') != std::string_view::npos ? "+00:00" : "+0000";
  if (text.size() != shape.size() || !starts_in_shape(text, shape)) return std::nullopt;
  const int hours = two_digits(text, 1);
  const int minutes = two_digits(text, text.size() - 2);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return std::chrono::minutes((hours * 60 + minutes) * (text[0] == '-' ? -1 : 1));
}

}  // namespace

std::uint64_t read_size(const Field& field) {
  const auto* const text = field.value().as<std::string>();
  Result<std::size_t> bytes = parse_size(text != nullptr ? *text : field.value().dump());
  if (!bytes) field.refuse("it must be a whole number of bytes, or a size such as \"10GiB\"");
  if (*bytes == 0) field.refuse("it must be above 0; leave it out for no limit");
  return *bytes;
}

Duration read_duration(const Field& field, Duration least, Duration most) {
  const auto* const text = field.value().as<std::string>();
  if (text == nullptr) field.refuse("it must be a string with a unit, such as \"30s\" or \"7d\"");
  Result<Duration> duration = parse_duration(*text);
  if (!duration) field.refuse(duration.error().message);
  if (*duration < least || *duration > most)
    field.refuse(
        fmt::format("it must be from {} to {}", duration_text(least), duration_text(most)));
  return *duration;
}

std::string duration_text(Duration duration) {
  using namespace std::chrono_literals;
  constexpr std::pair<Duration, const char*> kUnits[] = {
      {24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}};
  if (duration == 0s) return "0s";
  for (const auto& [unit, name] : kUnits) {
    if (duration % unit == 0s) return std::to_string(duration / unit) + name;
  }
  return std::to_string(duration / 1us) + "us";
}

std::optional<WallTime> parse_time(std::string_view text) {
  namespace chrono = std::chrono;
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!starts_in_shape(text, kShape)) return std::nullopt;
  const chrono::year_month_day date =
      chrono::year(two_digits(text, 0) * 100 + two_digits(text, 2)) / two_digits(text, 5) /
      two_digits(text, 8);
  const chrono::hours hours(two_digits(text, 11));
  const chrono::minutes minutes(two_digits(text, 14));
  const chrono::seconds seconds(two_digits(text, 17));  // 60 is a leap second.
  text.remove_prefix(kShape.size());
  const chrono::milliseconds fraction = take_fraction(text);
  const std::optional<chrono::minutes> zone = parse_zone(text);
  if (!zone || !date.ok() || hours.count() > 23 || minutes.count() > 59 || seconds.count() > 60)
    return std::nullopt;
  const WallTime time = chrono::sys_days(date) + hours + minutes + seconds + fraction - *zone;
  if (time < WallTime() || time >= chrono::sys_days(chrono::year(10'000) / 1 / 1))
    return std::nullopt;
  return time;
}

std::string time_text(WallTime time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(whole.time_since_epoch().count()),
                     (time - whole).count());
}

}  // namespace switchyard
