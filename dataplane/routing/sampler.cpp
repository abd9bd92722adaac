#include "dataplane/routing/sampler.h"

#include <cmath>

#include "dataplane/message/message.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

// Within a second, the gap doubles after each so many samples over the allowance.
constexpr std::size_t kSamplesADoubling = 128;

}  // namespace

Sampler::Sampler(Runtime& runtime)
    : until_next_(runtime.fabric.settings.sampled_topics != 0 ? 1 : INT64_MAX), runtime_(runtime),
      table_(runtime.fabric.settings.sampled_topics, runtime.fabric.settings.seed, runtime.now),
      random_(hash_of(bytes_of(runtime.index), ~runtime.fabric.settings.seed)),
      since_(runtime.now) {}

// Geometric, so that each message has the same chance, whatever rhythm the traffic has.
std::int64_t Sampler::draw_gap() {
  if (stride_ <= 1) return 1;
  return 1 + std::geometric_distribution<std::int64_t>(1 / stride_)(random_);
}

void Sampler::adapt() {
  const double seconds = std::chrono::duration<double>(runtime_.now - since_).count();
  if (table_.places() == 0 || seconds <= 0) return;
  stride_ = std::max(1.0, messages_ / seconds / kSamplesASecond);
  until_next_ = draw_gap();
  since_ = runtime_.now;
  messages_ = 0;
  samples_ = 0;
}

void Sampler::sample(const Run& run, bool is_reference) {
  Bytes packets = run.packets;
  for (std::int64_t left = run.count; until_next_ <= 0; until_next_ += draw_gap()) {
    Bytes packet;
    for (; left > -until_next_; --left) packet = mqtt::take_frame(packets).packet;
    const mqtt::Publish fields = fields_of(packet, run.version);
    const bool is_removal = fields.retain && fields.payload.empty();
    if (fields.topic.size() > catalog::SampledTopic::kLongestTopic) {
      runtime_.stats[Stat::samples_too_long].add();
    } else if (!is_removal && !is_system_topic(fields.topic)) {
      table_.add(fields.topic, fields.payload, is_reference, stride_, runtime_.now);
    }
    messages_ += stride_;
    if (static_cast<double>(++samples_) > kSamplesASecond && samples_ % kSamplesADoubling == 0)
      stride_ *= 2;
  }
}

}  // namespace switchyard
