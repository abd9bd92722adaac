#include "dataplane/tcp/ip/counters.h"

namespace switchyard::tcp {

std::string_view name_of(Drop reason) {
  switch (reason) {
    case Drop::malformed: return "malformed";
    case Drop::cut_short: return "cut_short";
    case Drop::bad_checksum: return "bad_checksum";
    case Drop::unfinished_checksum: return "unfinished_checksum";
    case Drop::unsupported: return "unsupported";
    case Drop::fragment: return "fragment";
    case Drop::not_ours: return "not_ours";
    case Drop::bad_source: return "bad_source";
    case Drop::address_conflict: return "address_conflict";
    case Drop::no_connection: return "no_connection";
    case Drop::out_of_window: return "out_of_window";
    case Drop::bad_acknowledgement: return "bad_acknowledgement";
    case Drop::bad_timestamp: return "bad_timestamp";
    case Drop::no_memory: return "no_memory";
    case Drop::steering_full: return "steering_full";
    case Drop::transmit_full: return "transmit_full";
    case Drop::count: break;
  }
  return {};
}

}  // namespace switchyard::tcp
