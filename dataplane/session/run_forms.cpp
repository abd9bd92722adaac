#include "dataplane/session/run_forms.h"

namespace switchyard {

void RunForms::split() {
  Bytes packets = run_.packets;
  split_count_ = run_.count;
  for (Item& item : std::span(items_.data(), split_count_)) {
    const mqtt::Frame frame = mqtt::take_frame(packets);
    item.packet = frame.packet;
    item.written_as = 0;
    item.spills = {};
    mqtt::split_publish(frame, run_.version, item.fields);
  }
}

void RunForms::encode_plain(Buffer& to, mqtt::Version version) {
  // A packet gains at most a property length, and a byte of remaining length.
  to.reserve(run_.packets.size() + 2 * run_.count);
  for (const Item& item : items()) {
    const mqtt::Publish plain{.topic = item.fields.topic,
                              .payload = item.fields.payload,
                              .properties = item.fields.properties};
    mqtt::put_publish(to.extend(mqtt::encoded_size(plain, version)), plain, version);
  }
}

void RunForms::forget() {
  for (Item& item : std::span(items_.data(), split_count_)) item.stored = {};
  shared_plain_ = {};
  for (Buffer& buffer : plain_) buffer.clear();
  split_count_ = 0;
}

}  // namespace switchyard
