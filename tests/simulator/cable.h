// A connection between two simulated nodes. Either direction can stall by itself.
#pragma once

#include "dataplane/cluster/metadata.h"
#include "tests/simulator/network.h"

namespace switchyard::testing {

struct Cable {
  struct End {
    cluster::NodeId node;
    std::shared_ptr<Wire> wire;
  };

  // Carries what `from` has sent, and then its close. False if there was nothing to do.
  static bool carry(const End& from, const End& to) {
    Wire& source = *from.wire;
    if (!source.to_client.empty()) {
      if (!to.wire->broker_closed) to.wire->to_broker += source.to_client;
      source.to_client.clear();
      return true;
    }
    return source.broker_closed && !std::exchange(to.wire->client_closed, true);
  }
  bool is_over() const { return connector.wire->broker_closed && host.wire->broker_closed; }

  End connector;
  End host;
};

}  // namespace switchyard::testing
