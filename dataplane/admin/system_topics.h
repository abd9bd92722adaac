// Publishes the broker's figures under $SYS/broker, with Mosquitto's names. The first shard only.
#pragma once

#include <map>
#include <string>

#include "dataplane/base/bytes.h"
#include "dataplane/base/time.h"
#include "dataplane/streaming/fwd.h"

namespace switchyard {

class SystemTopics {
 public:
  SystemTopics(Runtime& runtime, Router& router);

  // Publishes, retained, each value that has changed.
  void update();

 private:
  void set(Bytes name, std::string value);

  Runtime& runtime_;
  Router& router_;
  Instant started_;
  std::uint64_t most_clients_ = 0;
  std::map<Bytes, std::string> published_;
};

}  // namespace switchyard
