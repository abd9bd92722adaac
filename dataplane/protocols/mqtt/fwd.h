// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/delivery/fwd.h"

namespace switchyard {

class Admission;
class ClientPublishes;
class Ingress;
class Logins;
class Pacer;
class Packets;
class PublishAcks;
class SubscribePackets;

}  // namespace switchyard
