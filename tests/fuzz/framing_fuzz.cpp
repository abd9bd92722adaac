// The first byte picks the layers and what is put in front, and the second the size of the pieces.
// The outcome must not depend on how the bytes are split.
#include <string>

#include "dataplane/base/assert.h"
#include "dataplane/framing/pipeline.h"
#include "tests/support/websocket_client.h"

namespace switchyard::framing {
namespace {

std::string outcome_of(const Layers& layers, Bytes bytes, std::size_t piece_bytes) {
  Pipeline pipeline(layers);
  Workspace space;
  LayerFault fault;
  for (; !bytes.empty() && !fault; bytes.remove_prefix(std::min(piece_bytes, bytes.size())))
    fault = pipeline.receive(bytes.substr(0, piece_bytes), space);
  pipeline.answer_ping(space);
  pipeline.send_close(space);
  return std::string(space.stream.bytes()).append(space.wire.bytes()) + pipeline.client() +
         (fault ? fault.detail : "");
}

void check(Bytes input) {
  struct Opening {
    bool proxy;
    bool websocket;
    Bytes prefix;
  };
  constexpr Bytes kRequest = testing::kUpgradeRequest;
  constexpr Opening kOpenings[] = {
      {true, true, ""},
      {true, false, "PROXY TCP4 192.0.2.7 "},
      {true, false, "PROXY TCP6 ::1 "},
      {true, false, {"\r\n\r\n\0\r\nQUIT\n", 12}},
      {false, true, "GET / HTTP/1.1\r\n"},
      {false, true, kRequest.substr(0, kRequest.size() - 8)},
      {false, true, kRequest},
  };
  if (input.size() < 2) return;
  const Opening& opening = kOpenings[static_cast<std::uint8_t>(input[0]) % std::size(kOpenings)];
  const Layers layers{opening.proxy, nullptr, opening.websocket};
  const std::string bytes = std::string(opening.prefix).append(input.substr(2));
  SWITCHYARD_ASSERT(outcome_of(layers, bytes, SIZE_MAX) ==
                    outcome_of(layers, bytes, 1 + static_cast<std::uint8_t>(input[1])));
}

}  // namespace
}  // namespace switchyard::framing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::framing::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
