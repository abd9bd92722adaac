#include "bench/load/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace switchyard::bench {
namespace {

Error misrouted(Bytes topic) {
  return {fmt::format("misrouted message: this client has no filter that matches {:?}", topic)};
}

Error damaged_payload(Bytes topic) {
  return {fmt::format("damaged message: the payload on {:?} is not what was sent", topic)};
}

}  // namespace

Checker::Checker(const Workload& workload, Topics topics)
    : workload_(workload), topics_(std::move(topics)), subscribers_(workload.subscribers()),
      streams_(workload.audiences_per_publisher() * workload.deliveries_per_message()),
      expected_(workload.publishers * streams_), received_(workload.publishers),
      ring_size_(workload.is_shared ? std::bit_ceil(workload.window_messages) : 0),
      has_come_(workload.publishers * ring_size_) {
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
  stream_ = client % streams_;
  now_ = now;
}

void Checker::accept_shared(const Label& label) {
  has_come_[slot_of(label.publisher, label.sequence)] = 1;
  std::uint64_t& next = expected_[label.publisher];
  while (std::exchange(has_come_[slot_of(label.publisher, next)], 0) != 0) ++next;
}

Result<> Checker::accept_retained(Bytes topic, Bytes payload) {
  if (workload_.measure != Measure::looking_up) return {};
  const std::size_t device = topics_.wanted_device();
  if (topic != topics_.source_of(device)) return misrouted(topic);
  Label label;
  if (payload.size() != workload_.payload_bytes || !read_payload(payload, label) ||
      label.sequence != device)
    return damaged_payload(topic);
  recorded_ = ++deliveries_;
  return {};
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
    ++received_[label.publisher];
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
    case Verdict::damaged: return damaged_payload(topic);
    case Verdict::wrong_topic:
      return {
          fmt::format("damaged message: it came on {:?}, and was sent to another topic", topic)};
    case Verdict::misrouted: return misrouted(topic);
    default: break;
  }
  if (workload_.is_shared) {
    return {fmt::format("repeated message: the group got number {} from publisher {} twice",
                        label.sequence, label.publisher)};
  }
  return {fmt::format("{} message: number {} from publisher {} came in place of number {}",
                      lead_of(label) < Label::kSequenceMask / 2 ? "lost or reordered" : "repeated",
                      label.sequence, label.publisher,
                      expected_[stream_of(label)] & Label::kSequenceMask)};
}

// An audience of several is a publisher's only one.
std::uint64_t Checker::completed(std::size_t publisher) const {
  if (workload_.audience_size == 1 && !workload_.is_shared) return received_[publisher];
  const std::uint64_t* const streams = &expected_[publisher * streams_];
  return *std::min_element(streams, streams + streams_);
}

std::size_t Checker::subscribers_served() const {
  return streams_ - std::count(expected_.data(), expected_.data() + streams_, 0);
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
