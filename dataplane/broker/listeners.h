// Turns listeners' settings into what the shards need. It reads certificates, so it is for the
// control plane's threads.
#pragma once

#include <span>

#include "dataplane/layers/shared_layers.h"
#include "dataplane/runtime/settings.h"
#include "dataplane/values/listener_settings.h"

namespace switchyard {

Result<layers::Listeners> load_layers(std::span<const ListenerSettings> listeners);

ListenerRules rules_of(const ListenerSettings& listener, bool is_loopback);

}  // namespace switchyard
