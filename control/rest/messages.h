// MQTT's messages, topics and filters as the API writes them. What is wrong throws a Refusal. Any
// thread.
#pragma once

#include "control/common/field.h"
#include "dataplane/api/client.h"
#include "dataplane/api/mqtt_admin.h"
#include "dataplane/stream/entries.h"
#include "dataplane/values/limits.h"
#include "matcher/filter.h"

namespace switchyard {

// A message's fields, whatever else the object has, as a checked MQTT 5 PUBLISH packet.
std::string read_message(const Field& body, const Limits& limits,
                         mqtt::Qos usual_qos = mqtt::Qos::at_most_once);
// One message to publish, or an array of them. Their QoS is 1 unless it is given.
std::vector<std::string> read_messages(const Json& body, const Limits& limits);
// From such a packet.
Json describe_message(Bytes packet);
// The same, behind its place in its stream.
Json::Object describe_stored(const stream::MessageCopy& message);

// The start of a payload, its size and its time.
Json::Object describe_excerpt(const Excerpt& excerpt);
// Messages a second, to three places: it is only an estimate.
Json describe_rate(double rate);

// 400 if the catalog rejected it, 409 if its topic is closed to it, and 503 if it may yet succeed.
Status status_of_refused(const PublishResult& result);

// The object's "qos", or else the usual one.
mqtt::Qos read_qos(const Field& body, mqtt::Qos usual = mqtt::Qos::at_most_once);
void check_topic(Bytes topic, std::size_t max_levels, const std::string& field);

// Both are smart, perhaps behind $smart/, and blame the field "filter". A subscription's may also
// be shared, or an exception.
matcher::Filter read_filter(Bytes text);
void check_subscription_filter(Bytes text);

}  // namespace switchyard
