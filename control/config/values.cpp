#include "control/config/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "control/common/text.h"

namespace switchyard {
namespace {

struct UnitSuffix {
  std::string_view name;
  std::uint64_t factor;
};

// Leaves room to add the result to a clock, or to double it.
std::optional<std::uint64_t> parse_quantity(std::string_view text,
                                            std::span<const UnitSuffix> units) {
  const Bytes digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::optional<std::uint64_t> number = parse_number(digits);
  text.remove_prefix(digits.size());
  if (text.starts_with(' ')) text.remove_prefix(1);
  for (const UnitSuffix& unit : units) {
    if (number && text == unit.name && *number <= (std::uint64_t{1} << 60) / unit.factor)
      return *number * unit.factor;
  }
  return std::nullopt;
}

}  // namespace

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const std::optional<std::uint64_t> number = parse_number(text);
  if (number && *number >= least && *number <= most) return *number;
  return Error{fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most)};
}

Result<std::size_t> parse_size(std::string_view text) {
  constexpr UnitSuffix kUnits[] = {
      {"", 1},      {"B", 1},     {"KiB", kKiB},     {"MiB", kMiB},        {"GiB", kKiB * kMiB},
      {"kB", 1000}, {"KB", 1000}, {"MB", 1'000'000}, {"GB", 1'000'000'000}};
  if (const auto bytes = parse_quantity(text, kUnits)) return *bytes;
  return Error{fmt::format("\"{}\" is not a size, such as 4096, 64KiB, 16MiB or 2GiB", text)};
}

Result<Duration> parse_duration(std::string_view text) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  constexpr UnitSuffix kUnits[] = {{"us", 1000},          {"ms", kSecond / 1000},
                                   {"s", kSecond},        {"m", 60 * kSecond},
                                   {"h", 3600 * kSecond}, {"d", 86400 * kSecond}};
  if (const auto nanoseconds = parse_quantity(text, kUnits)) return Duration(*nanoseconds);
  return Error{fmt::format("\"{}\" is not a duration, such as 500ms, 10s, 5m, 2h or 7d", text)};
}

Result<std::vector<unsigned>> parse_cpu_list(std::string_view text) {
  constexpr std::uint64_t kMostCpus = 1024;
  const Error shape{fmt::format("\"{}\" is not a list of CPUs, such as 2,3 or 4-7", text)};
  std::vector<unsigned> cpus;
  for (const Bytes range : split<Bytes>(text, ',')) {
    const std::size_t dash = range.find('-');
    const std::optional<std::uint64_t> first = parse_number(range.substr(0, dash));
    const auto last = dash == Bytes::npos ? first : parse_number(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= kMostCpus) return shape;
    for (auto cpu = static_cast<unsigned>(*first); cpu <= *last; ++cpu) {
      if (std::find(cpus.begin(), cpus.end(), cpu) == cpus.end()) cpus.push_back(cpu);
    }
  }
  return cpus;
}

}  // namespace switchyard
