// The fields that are in a language of their own: topic filters, expressions and attribute filters.
// What is wrong throws a Refusal with the column. Any thread.
#pragma once

#include "control/common/field.h"
#include "dataplane/stream/directory.h"

namespace switchyard {

// Arrays of smart filters. A stream's must match something, and none of the broker's own topics.
stream::TopicSet read_topics(const Field& list);
stream::TopicSet read_stream_topics(const Field& list);

access::Template read_key(const Field& field);
access::Template read_dead_letter_topic(const Field& field);
stream::AttributeFilter read_attribute_filter(const Field& field);

}  // namespace switchyard
