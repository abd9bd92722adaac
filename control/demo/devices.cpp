#include "control/demo/devices.h"

#include <fmt/core.h>

#include <cmath>

namespace switchyard::demo {
namespace {

using namespace std::chrono_literals;
using Behaviour = Device::Behaviour;

struct Depot {
  const char* name;
  double latitude;
  double longitude;
};

constexpr Depot kDepots[] = {
    {"oslo", 59.91, 10.75}, {"porto", 41.15, -8.61}, {"rotterdam", 51.92, 4.48}};
constexpr int kVans = 24;
constexpr int kUpgradedVans = 6;
constexpr int kBeltsInADepot = 3;
constexpr int kChillers = 9;
constexpr int kGates = 6;
constexpr int kFirstParcel = 400'000;
constexpr int kParcels = 1500;

const Depot& depot_of(int number) { return kDepots[number % std::size(kDepots)]; }

int roll(Random& random, int sides) { return static_cast<int>(random() % sides); }

double swing(std::uint64_t number, double steps, int phase) {
  return std::sin(static_cast<double>(number) / steps + phase);
}

// The upgraded ones send the second version, and one of those has a fault in its speedometer.
// Another spells its depot wrong at times, and a third tries a topic that it may not use.
Device van(int index) {
  const std::string id = fmt::format("van-{:02}", index + 1);
  const auto compose = [=](std::uint64_t number, Random& random) -> Message {
    const Depot& depot = depot_of(index);
    const bool slips = number % 20 == 2;
    if (slips && index == 10) return {"depot/gate/opened/v1/porto/" + id, "{}"};
    const std::string place =
        fmt::format(R"("lat":{:.4f},"lon":{:.4f})", depot.latitude + swing(number, 90, index) / 20,
                    depot.longitude + swing(number, 140, 2 * index) / 10);
    if (index >= kUpgradedVans) {
      return {fmt::format("delivery/van/located/v1/{}/{}",
                          slips && index == 15 ? "olso" : depot.name, id),
              '{' + place + '}'};
    }
    return {fmt::format("delivery/van/located/v2/{}/{}", depot.name, id),
            fmt::format(R"({{"position":{{{}}},"kmh":{}}})", place,
                        slips && index == 3 ? R"("n/a")" : std::to_string(20 + roll(random, 45)))};
  };
  return {.client_id = id,
          .username = "vans",
          .behaviour = index == kVans - 1 ? Behaviour::loses_signal : Behaviour::stays,
          .absence = 8s,
          .compose = compose,
          .period = 500ms};
}

Device scanner(int index) {
  const char* const depot = depot_of(index).name;
  const int belt = 1 + index / static_cast<int>(std::size(kDepots));
  const auto compose = [=](std::uint64_t, Random& random) -> Message {
    const int parcel = kFirstParcel + roll(random, kParcels);
    return {fmt::format("delivery/parcel/scanned/v1/{}/{}", depot, belt),
            fmt::format(R"({{"parcel":{},"grams":{}}})", parcel, 100 + roll(random, 9000))};
  };
  return {.client_id = fmt::format("scanner-{}-{}", depot, belt),
          .username = "depots",
          .compose = compose,
          .period = 400ms};
}

// A parcel without a price cannot be billed, and ends as a dead letter.
Device dispatcher(int index) {
  const char* const depot = depot_of(index).name;
  const auto compose = [=](std::uint64_t number, Random& random) -> Message {
    const int parcel = kFirstParcel + roll(random, kParcels);
    const std::string cents =
        number % 60 == 0 ? "null" : std::to_string(390 + 50 * roll(random, 20));
    return {fmt::format("delivery/parcel/delivered/v1/{}/{}", depot, parcel),
            fmt::format(R"({{"cents":{},"signed":{}}})", cents, roll(random, 3) == 0),
            mqtt::Qos::at_least_once};
  };
  return {.client_id = fmt::format("dispatch-{}", depot),
          .username = "depots",
          .compose = compose,
          .period = 500ms};
}

Device chiller(int index) {
  const std::string id = fmt::format("chiller-{}", index + 1);
  const auto compose = [=](std::uint64_t number, Random& random) -> Message {
    return {.topic = fmt::format("depot/chiller/measured/v1/{}/{}", depot_of(index).name, id),
            .payload = fmt::format(R"({{"celsius":{:.1f},"humidity":{}}})",
                                   4 + 2 * swing(number, 8, index), 82 + roll(random, 6)),
            .retain = true};
  };
  return {.client_id = id, .username = "depots", .compose = compose, .period = 2s};
}

// These were there before the catalog and its convention.
Device gate(int index) {
  const std::string id = fmt::format("g{}", 101 + index);
  const auto compose = [=](std::uint64_t number, Random&) -> Message {
    return {.topic = fmt::format("prod/gate_sensor/{}/state", id),
            .payload = (number + index) % 2 == 0 ? "open" : "closed",
            .retain = true};
  };
  return {.client_id = "gate-" + id, .username = "gates", .compose = compose, .period = 3s};
}

Device biller(int index) {
  return {.client_id = fmt::format("billing-{}", index + 1),
          .username = "office",
          .filters = {"$sub/delivery/parcels/billing"},
          .qos = mqtt::Qos::at_least_once,
          .handling = 1500ms,
          .refuses_payload = R"("cents":null)"};
}

}  // namespace

std::vector<Device> all_devices() {
  std::vector<Device> devices = {
      {.client_id = "map-wall",
       .username = "office",
       .filters = {"delivery/van/located/v1/#", "board/#"}},
      {.client_id = "route-planner",
       .username = "office",
       .filters = {"delivery/van/located/#", "delivery/parcel/scanned/v1/+/+"}},
      {.client_id = "night-report",
       .username = "office",
       .behaviour = Behaviour::visits,
       .absence = 5min,
       .filters = {"delivery/parcel/delivered/v1/oslo/+"},
       .qos = mqtt::Qos::at_least_once},
      {.client_id = "van-99",
       .username = "vans",
       .behaviour = Behaviour::forgets_password,
       .absence = 2min}};
  const auto add = [&](int count, Device (*make)(int)) {
    for (int index = 0; index < count; ++index) devices.push_back(make(index));
  };
  add(2, biller);
  add(kVans, van);
  add(kBeltsInADepot * std::size(kDepots), scanner);
  add(std::size(kDepots), dispatcher);
  add(kChillers, chiller);
  add(kGates, gate);
  return devices;
}

}  // namespace switchyard::demo
