#include "control/views/preview.h"

#include "dataplane/views/mapper.h"

namespace switchyard {

Preview preview(const views::View& view, Bytes packet, const Limits& limits,
                const FindRetained& find_retained) {
  using Step = views::Mapper::Step;
  mqtt::Publish message;
  SWITCHYARD_ASSERT(mqtt::split_publish(mqtt::take_frame(packet), mqtt::Version::v5, message));
  Preview result{.is_selected = view.selects(message.topic)};
  if (!result.is_selected) return result;
  views::Mapper mapper;
  mapper.load(message.topic, message.payload);
  mapper.begin(view, {limits.max_topic_levels, limits.max_packet_bytes});

  const views::PublishOptions& options = view.options();
  std::string properties;
  if (options.qos) message.qos = static_cast<mqtt::Qos>(*options.qos);
  message.retain = options.retain.value_or(message.retain);
  message.packet_id = 1;
  if (options.expiry_seconds)
    message.properties = mqtt::with_expiry(message.properties, *options.expiry_seconds, properties);

  std::optional<std::string> retained;
  std::size_t bytes = 0;
  std::size_t lookups = 0;
  for (Step step = mapper.next(); step != Step::done; step = mapper.next()) {
    const bool is_full =
        result.packets.size() == Preview::kMostMessages || bytes >= Preview::kMostBytes;
    result.is_truncated = (step == Step::output && is_full) ||
                          (step == Step::lookup && ++lookups > Preview::kMostLookups);
    if (result.is_truncated) break;
    if (step == Step::lookup) {
      retained = find_retained(std::string(mapper.topic()));
      mapper.answer(retained);
    } else if (step == Step::skipped) {
      ++result.counts[mapper.skip()];
    } else if (step == Step::output) {
      message.topic = mapper.topic();
      message.payload = mapper.payload();
      if (mqtt::encoded_size(message, mqtt::Version::v5) > limits.max_packet_bytes) {
        ++result.counts[views::Skip::too_large];
      } else {
        bytes +=
            result.packets.emplace_back(mqtt::encode_publish(message, mqtt::Version::v5)).size();
      }
    }
  }
  return result;
}

}  // namespace switchyard
