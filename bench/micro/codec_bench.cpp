// Decoding and encoding PUBLISH, for the workloads' message of 64 bytes.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "dataplane/mqtt/plain.h"

namespace switchyard::mqtt {
namespace {

constexpr std::size_t kMessages = 256;
constexpr std::size_t kMaxLevels = 256;

std::string stream_of(Version version, Bytes properties) {
  std::string stream;
  const std::string payload(64, 'x');
  for (std::size_t device = 0; device < kMessages; ++device) {
    const std::string topic = fmt::format("fleet/r7/dev{}/engine/temp", 1000 + device);
    stream +=
        encode_publish({.topic = topic, .payload = payload, .properties = properties}, version);
  }
  return stream;
}

void decode_plain(benchmark::State& state) {
  const std::string stream = stream_of(Version::v311, {});
  while (state.KeepRunningBatch(kMessages)) {
    Bytes rest = stream;
    for (PublishHead head;
         read_plain_head(rest, Version::v311, SIZE_MAX, head) && is_plain_topic(head.topic);) {
      rest.remove_prefix(head.size);
    }
    if (!rest.empty()) return state.SkipWithError("a packet was refused");
    benchmark::ClobberMemory();
  }
}
BENCHMARK(decode_plain);

void decode_with_properties(benchmark::State& state) {
  Writer properties;
  properties.u8(PropertyId::message_expiry)
      .u32(60)
      .u8(PropertyId::user_property)
      .counted("key")
      .counted("dev1234");
  const std::string stream = stream_of(Version::v5, properties.bytes());
  while (state.KeepRunningBatch(kMessages)) {
    for (Bytes rest = stream; !rest.empty();) {
      Publish publish;
      if (!split_publish(take_frame(rest), Version::v5, publish) ||
          check_publish(publish, kMaxLevels)) {
        return state.SkipWithError("a packet was refused");
      }
    }
  }
}
BENCHMARK(decode_with_properties);

void encode(benchmark::State& state) {
  const std::string stream = stream_of(Version::v311, {});
  Bytes packets = stream;
  Publish publish;
  split_publish(take_frame(packets), Version::v311, publish);
  std::string output(kMessages * encoded_size(publish, Version::v5), '\0');
  while (state.KeepRunningBatch(kMessages)) {
    char* to = output.data();
    for (std::size_t count = 0; count < kMessages; ++count)
      to = put_publish(to, publish, Version::v5);
    benchmark::DoNotOptimize(to);
    benchmark::ClobberMemory();
  }
}
BENCHMARK(encode);

}  // namespace
}  // namespace switchyard::mqtt
