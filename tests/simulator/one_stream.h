// The streams of a simulated cluster: s/t, which records "t/KEY", and its subscription "sub".
#pragma once

#include "dataplane/base/assert.h"
#include "dataplane/stream/directory.h"

namespace switchyard::testing {

struct OneStream {
  static constexpr stream::StreamId kStream = 1;
  static constexpr std::uint32_t kPartitions = 3;
  static constexpr const char* kFilter = "$sub/s/t/sub";

  static std::shared_ptr<const stream::Directory> directory() {
    const auto subscription = std::make_shared<stream::Subscription>();
    subscription->id = kStream + 1;
    subscription->name = "sub";
    stream::Stream stream{.id = kStream, .space = "s", .name = "t"};
    SWITCHYARD_ASSERT(!stream.topics.add("t/+"));
    stream.key =
        std::get<access::Template>(access::Template::parse("${topic(2)}", access::Scope::message));
    while (stream.partitions() < kPartitions)
      stream.gauges.push_back(std::make_shared<stream::PartitionGauge>());
    stream.subscriptions["sub"] = subscription;
    const auto made = std::make_shared<stream::Directory>();
    made->last_id = subscription->id;
    made->put(std::make_shared<stream::Stream>(stream));
    return made;
  }
};

}  // namespace switchyard::testing
