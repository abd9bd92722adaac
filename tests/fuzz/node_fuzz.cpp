// The input is what another node, which has proved itself, sends to a simulated one: raw bytes,
// frames of the right size, or real frames with a byte changed. Whatever it is, the node must go on
// serving its own clients.
#include <fuzzer/FuzzedDataProvider.h>

#include "tests/simulator/nodes.h"
#include "tests/simulator/one_stream.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;

// Most fields of a frame that gets anywhere are small numbers, so a byte stands for four.
std::string next_frame(FuzzedDataProvider& script) {
  std::string body(1, script.ConsumeIntegral<char>());
  for (auto words = script.ConsumeIntegralInRange(0, 20); words > 0; --words)
    body += bytes_of(std::uint32_t{script.ConsumeIntegral<std::uint8_t>()});
  body += script.ConsumeRandomLengthString(200);
  return std::string(bytes_of(static_cast<std::uint32_t>(body.size()))) + body;
}

std::string* first_waiting(Nodes& nodes) {
  for (const Cable& cable : nodes.cables) {
    for (Wire* const wire : {cable.connector.wire.get(), cable.host.wire.get()}) {
      if (!wire->to_broker.empty()) return &wire->to_broker;
    }
  }
  return nullptr;
}

void change_next_frames(Nodes& nodes, FuzzedDataProvider& script) {
  while (first_waiting(nodes) == nullptr && nodes.step()) {
  }
  if (std::string* const frames = first_waiting(nodes))
    (*frames)[script.ConsumeIntegral<std::uint8_t>() % frames->size()] =
        script.ConsumeIntegral<char>();
}

void act(Nodes& nodes, Client& rover, FuzzedDataProvider& script) {
  const auto action = script.ConsumeIntegral<std::uint8_t>();
  const bool is_odd = (action & 8) != 0;
  const Cable& cable = *std::next(nodes.cables.begin(),
                                  static_cast<std::ptrdiff_t>(action / 16 % nodes.cables.size()));
  std::string& waiting = (is_odd ? cable.host : cable.connector).wire->to_broker;
  switch (action % 8) {
    case 0: waiting += script.ConsumeRandomLengthString(300); break;
    case 1: waiting += next_frame(script); break;
    case 2: return change_next_frames(nodes, script);
    case 3: return rover.publish({"t/" + std::to_string(action), "x", action / 16 % 3, is_odd});
    case 4: rover.drop(); return rover.connect(nodes[is_odd ? 1 : 2].broker.network());
    case 5: return nodes.advance(100ms);
    default:
      for (int steps = action / 8; steps >= 0; --steps) nodes.step();
  }
}

void check(FuzzedDataProvider script) {
  Random random(script.ConsumeIntegral<std::uint8_t>());
  ShardSettings settings = usual_settings();
  settings.lane_bytes = 2 * kKiB;
  Nodes nodes(random, settings, OneStream::directory);
  for (NodeId id = 1; id <= 2; ++id) nodes.start(id);
  SWITCHYARD_ASSERT(nodes.advance_until([&] { return nodes.serving().size() == 2; }));
  Client& rover = nodes.add_client({"rover", mqtt::Version::v311, false});
  rover.reads = false;  // What a false node sends it need not keep to MQTT.
  rover.connect(nodes[1].broker.network());
  rover.subscribe({"t/#", "$share/g/t/#", OneStream::kFilter}, 1);
  nodes.advance(300ms);

  for (int left = 64; left > 0 && script.remaining_bytes() != 0 && !nodes.cables.empty(); --left)
    act(nodes, rover, script);
  rover.drop();
  nodes.advance(200ms);

  for (NodeId id = 1; id <= 2; ++id) {
    Client& newcomer = nodes.add_client({});
    newcomer.connect(nodes[id].broker.network());
    newcomer.send(mqtt::kPingreq);
    nodes.settle();
    SWITCHYARD_ASSERT(newcomer.answers.size() == 2);
  }
}

}  // namespace
}  // namespace switchyard::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::testing::check({data, size});
  return 0;
}
