// MQTT 3.1, 3.1.1 and 5 on the shard's connections. Another protocol would be a module beside this
// one. One shard's thread only.
#pragma once

#include "dataplane/protocols/mqtt/admission.h"
#include "dataplane/protocols/mqtt/client_publishes.h"
#include "dataplane/protocols/mqtt/ingress.h"
#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/protocols/mqtt/pacer.h"
#include "dataplane/protocols/mqtt/packets.h"
#include "dataplane/protocols/mqtt/publish_acks.h"
#include "dataplane/protocols/mqtt/subscribe_packets.h"

namespace switchyard {

struct MqttModule {
  MqttModule(Runtime& runtime, io::Transport& transport, PersistenceModule& persistence,
             ValidationModule& validating, RoutingModule& routing, ConnectionModule& network,
             DeliveryModule& delivery);

  Ingress ingress;
  Pacer pacer;
  Packets packets;
  SubscribePackets subscribe_packets;
  Admission admission;
  Logins logins;
  ClientPublishes client_publishes;
  PublishAcks publish_acks;
};

}  // namespace switchyard
