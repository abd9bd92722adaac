#include "bench/load/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace switchyard::bench {

Checker::Checker(const Workload& workload, Topics topics)
    : workload_(workload),
      topics_(std::move(topics)),
      subscribers_(workload.subscribers()),
      expected_(workload.publishers * subscribers_) {
  SWITCHYARD_ASSERT(workload.payload_bytes >= kMinPayloadBytes);
}

void Checker::begin_read(std::size_t client, Instant now) {
  end_run();
  client_ = client;
  audience_ = client / workload_.audience_size;
  now_ = now;
}

Error Checker::explain(Bytes topic, Bytes payload) const {
  Label label;
  switch (judge(topic, payload, label)) {
    case Verdict::wrong_size:
      return {fmt::format("damaged message: the payload on {:?} has {} bytes, not {}", topic,
                          payload.size(), workload_.payload_bytes)};
    case Verdict::damaged:
      return {fmt::format("damaged message: the payload on {:?} is not what was sent", topic)};
    case Verdict::wrong_topic:
      return {
          fmt::format("damaged message: it came on {:?}, and was sent to another topic", topic)};
    case Verdict::misrouted:
      return {fmt::format("misrouted message: this client has no filter that matches {:?}", topic)};
    default: break;
  }
  const std::uint64_t expected = expected_[stream_of(label)] & Label::kSequenceMask;
  const bool ahead =
      ((label.sequence - expected) & Label::kSequenceMask) < Label::kSequenceMask / 2;
  return {fmt::format("{} message: number {} from publisher {} came in place of number {}",
                      ahead ? "lost or reordered" : "repeated", label.sequence, label.publisher,
                      expected)};
}

std::uint64_t Checker::completed(std::size_t publisher) const {
  if (workload_.publishers == 1 && workload_.audience_size == 1) return deliveries_;
  const std::uint64_t* members = expected_.data() + publisher * subscribers_;
  std::uint64_t total = 0;
  for (std::size_t audience = 0; audience < workload_.audiences; ++audience) {
    total += *std::min_element(members, members + workload_.audience_size);
    members += workload_.audience_size;
  }
  return total;
}

std::size_t Checker::subscribers_served() const {
  return subscribers_ - std::count(expected_.data(), expected_.data() + subscribers_, 0);
}

Histogram Checker::take_latencies() {
  end_run();
  return std::exchange(latencies_, {});
}

void Checker::end_run() {
  latencies_.record(now_ - run_due_, deliveries_ - recorded_);
  recorded_ = deliveries_;
}

}  // namespace switchyard::bench
