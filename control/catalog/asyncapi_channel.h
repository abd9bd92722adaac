// What one channel of an AsyncAPI document says of an event. What cannot be taken throws a Refusal
// that names the place. One thread.
#pragma once

#include "control/catalog/asyncapi_document.h"
#include "control/catalog/schema_bundler.h"

namespace switchyard {

struct ChannelDraft {
  bool is_exported = false;           // By a broker, so that its key is the event's name.
  Json::Object fields;                // Of an event. Only an exported one has an owner and a mode.
  std::vector<std::string> warnings;  // On what was left out.
};

// The channel must have an address.
ChannelDraft read_channel(const AsyncApiDocument::Channel& channel, AsyncApiDocument& document,
                          SchemaBundler& bundler);

}  // namespace switchyard
