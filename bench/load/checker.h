// Checks each delivered message, counts it and records its latency. One thread.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/load/documents.h"
#include "bench/load/histogram.h"
#include "bench/load/payload.h"
#include "bench/load/topics.h"
#include "bench/load/workload.h"

namespace switchyard::bench {

class Checker {
 public:
  Checker(const Workload& workload, Topics topics);

  // The messages that follow reached `client` at `now`.
  void begin_read(std::size_t client, Instant now);

  // False when anything is wrong with the message; `explain` then says what.
  [[nodiscard, gnu::always_inline]] bool accept(Bytes topic, Bytes payload) {
    if (workload_.expands) return accept_reading(topic, payload);
    Label label;
    if (judge(topic, payload, label) != Verdict::correct) [[unlikely]]
      return false;
    ++expected_[stream_of(label)];
    if (label.due != run_due_) {
      end_run();
      run_due_ = label.due;
    }
    ++deliveries_;
    return true;
  }
  Error explain(Bytes topic, Bytes payload) const;

  // A document counts once, when its last reading has come, and has no latency.
  std::uint64_t deliveries() const { return deliveries_; }
  // How many of a publisher's messages have reached the whole of their audience.
  std::uint64_t completed(std::size_t publisher) const;
  // How many have had a message from the first publisher.
  std::size_t subscribers_served() const;
  // The latencies since the last call.
  Histogram take_latencies();

 private:
  enum class Verdict { correct, wrong_size, damaged, wrong_topic, misrouted, out_of_sequence };

  [[gnu::always_inline]] Verdict judge(Bytes topic, Bytes payload, Label& label) const {
    if (payload.size() != workload_.payload_bytes) return Verdict::wrong_size;
    if (!read_payload(payload, label) || label.publisher >= workload_.publishers ||
        label.audience >= workload_.audiences) {
      return Verdict::damaged;
    }
    if (!topics_.matches(topic, label.topic)) return Verdict::wrong_topic;
    if (label.audience != audience_) return Verdict::misrouted;
    const std::uint64_t expected = expected_[stream_of(label)] & Label::kSequenceMask;
    return label.sequence == expected ? Verdict::correct : Verdict::out_of_sequence;
  }
  std::size_t stream_of(const Label& label) const {
    return label.publisher * subscribers_ + client_;
  }
  void end_run();
  ReadingLabel next_reading() const;
  std::size_t device_of(const ReadingLabel& label) const;
  bool accept_reading(Bytes topic, Bytes payload);
  Error explain_reading(Bytes topic, Bytes payload) const;

  Workload workload_;
  Topics topics_;
  std::size_t subscribers_;
  std::vector<std::uint64_t> expected_;  // The next sequence, for each publisher and subscriber.
  std::uint64_t deliveries_ = 0;
  // Only where documents are expanded.
  std::vector<std::uint64_t> readings_;  // How many each subscriber has had.
  std::vector<TopicKey> keys_;           // For each device.

  std::size_t client_ = 0;
  std::size_t audience_ = 0;
  Instant now_;

  // Messages of one write that come in one read have one latency, and are recorded as a run.
  Instant run_due_;
  std::uint64_t recorded_ = 0;
  Histogram latencies_;
};

}  // namespace switchyard::bench
