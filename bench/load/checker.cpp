#include "bench/load/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace switchyard::bench {
namespace {

Error misrouted(Bytes topic) {
  return {fmt::format("misrouted message: this client has no filter that matches {:?}", topic)};
}

}  // namespace

Checker::Checker(const Workload& workload, Topics topics)
    : workload_(workload), topics_(std::move(topics)), subscribers_(workload.subscribers()),
      expected_(workload.publishers * subscribers_) {
  SWITCHYARD_ASSERT(workload.payload_bytes >= kMinPayloadBytes);
  if (!workload.expands) return;
  SWITCHYARD_ASSERT(workload.publishers == subscribers_);
  readings_.resize(subscribers_);
  for (std::size_t device = 0; device < workload.devices(); ++device)
    keys_.push_back(topics_.key_of(device));
}

void Checker::begin_read(std::size_t client, Instant now) {
  end_run();
  client_ = client;
  audience_ = client / workload_.audience_size;
  now_ = now;
}

ReadingLabel Checker::next_reading() const {
  const std::uint64_t count = readings_[client_];
  return {client_, count / kReadingsPerDocument, count % kReadingsPerDocument};
}

// A publisher takes its devices in turn.
std::size_t Checker::device_of(const ReadingLabel& label) const {
  const std::size_t devices = workload_.devices_per_publisher;
  return label.publisher * devices + label.document % devices;
}

bool Checker::accept_reading(Bytes topic, Bytes payload) {
  if (client_ >= subscribers_) return false;
  const ReadingLabel label = next_reading();
  const std::string level = level_of_reading(label.index);
  char expected[kModelReading.size()];
  write_reading(expected, label);
  if (payload != Bytes(expected, sizeof expected) || !topic.ends_with(level) ||
      !topics_.matches(topic.substr(0, topic.size() - level.size()), keys_[device_of(label)]))
    return false;
  ++readings_[client_];
  if (label.index + 1 == kReadingsPerDocument) {
    ++expected_[label.publisher * subscribers_ + client_];
    recorded_ = ++deliveries_;
  }
  return true;
}

Error Checker::explain_reading(Bytes topic, Bytes payload) const {
  if (client_ >= subscribers_) return misrouted(topic);
  const ReadingLabel label = next_reading();
  std::string expected(kModelReading);
  write_reading(expected.data(), label);
  return {
      fmt::format("lost, repeated or damaged message: {:?} on {:?} came in place of {:?} on {:?}",
                  payload.substr(0, 2 * expected.size()), topic, expected,
                  topics_.topic_of(device_of(label)) + level_of_reading(label.index))};
}

Error Checker::explain(Bytes topic, Bytes payload) const {
  if (workload_.expands) return explain_reading(topic, payload);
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
    case Verdict::misrouted: return misrouted(topic);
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
