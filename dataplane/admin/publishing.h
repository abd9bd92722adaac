// Tasks that publish for the REST API. What they are given must outlive them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataplane/runtime/task.h"
#include "dataplane/values/reports.h"
#include "matcher/filter.h"

namespace switchyard {

namespace command {

// These end once every recipient has stored or refused each message.
Task publish(std::span<const std::string> packets, CatalogCheck check,
             std::vector<PublishResult>& results);
Task remove_retained(matcher::Key filter, RetainedRemoval& outcome);

}  // namespace command
namespace query {

// The first of these MQTT 5 packets that an event would reject.
Task first_rejection(std::span<const std::string> packets, std::optional<Rejection>& found);

}  // namespace query

}  // namespace switchyard
