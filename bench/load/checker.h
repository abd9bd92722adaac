// Checks each delivered message, counts it and records its latency. One thread.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/report/histogram.h"
#include "bench/workload/documents.h"
#include "bench/workload/payload.h"
#include "bench/workload/topics.h"
#include "bench/workload/workload.h"
#include "dataplane/base/result.h"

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
    workload_.is_shared ? accept_shared(label) : void(++expected_[stream_of(label)]);
    ++received_[label.publisher];
    if (label.due != run_due_) {
      end_run();
      run_due_ = label.due;
    }
    ++deliveries_;
    return true;
  }
  Error explain(Bytes topic, Bytes payload) const;

  // A retained message is passed over, unless it is what a lookup is after.
  Result<> accept_retained(Bytes topic, Bytes payload);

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
    const bool is_next = workload_.is_shared ? is_awaited_by_group(label) : lead_of(label) == 0;
    return is_next ? Verdict::correct : Verdict::out_of_sequence;
  }
  std::size_t stream_of(const Label& label) const { return label.publisher * streams_ + stream_; }
  // How far it is ahead of the first message that is still to come.
  std::uint64_t lead_of(const Label& label) const {
    return (label.sequence - expected_[stream_of(label)]) & Label::kSequenceMask;
  }
  std::size_t slot_of(std::size_t publisher, std::uint64_t sequence) const {
    return publisher * ring_size_ + (sequence & (ring_size_ - 1));
  }
  bool is_awaited_by_group(const Label& label) const {
    return lead_of(label) < ring_size_ && has_come_[slot_of(label.publisher, label.sequence)] == 0;
  }
  void accept_shared(const Label& label);
  void end_run();
  ReadingLabel next_reading() const;
  std::size_t device_of(const ReadingLabel& label) const;
  bool accept_reading(Bytes topic, Bytes payload);
  Error explain_reading(Bytes topic, Bytes payload) const;

  Workload workload_;
  Topics topics_;
  std::size_t subscribers_;
  // A stream is one publisher's messages to one subscriber, or to a shared group.
  std::size_t streams_;                  // Of each publisher.
  std::vector<std::uint64_t> expected_;  // The next sequence of each.
  std::vector<std::uint64_t> received_;  // Deliveries, for each publisher.
  // The members of a shared group overtake each other, so each publisher has a ring of flags.
  std::size_t ring_size_;
  std::vector<std::uint8_t> has_come_;
  std::uint64_t deliveries_ = 0;
  // Only where documents are expanded.
  std::vector<std::uint64_t> readings_;  // How many each subscriber has had.
  std::vector<TopicKey> keys_;           // For each device.

  std::size_t client_ = 0;
  std::size_t audience_ = 0;
  std::size_t stream_ = 0;
  Instant now_;

  // Messages of one write that come in one read have one latency, and are recorded as a run.
  Instant run_due_;
  std::uint64_t recorded_ = 0;
  Histogram latencies_;
};

}  // namespace switchyard::bench
